//! The settings of the log.

use crate::domain::spelled::spelled;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogSettings {
    pub level: LogLevel,
    pub format: LogFormat,
}

spelled! {
    LogLevel {
        Error = "error",
        Warn = "warn",
        Info = "info",
        Debug = "debug",
        Trace = "trace",
    }
}

spelled! {
    LogFormat {
        Text = "text",
        Json = "json",
    }
}
