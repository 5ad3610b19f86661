//! What is wrong with a properties file, or with one of its properties.

use crate::config::parse::ValueError;
use crate::settings::secret::FileError;

#[derive(Debug, thiserror::Error)]
pub enum PropertyError {
    #[error("it is not text; save it as UTF-8")]
    NotText,
    #[error("line {line} has a bad \\u escape; write a backslash as \\\\")]
    BadEscape { line: usize },
    #[error("offsetwatch does not support this security setting; remove it")]
    Unknown,
    #[error("it must {to}")]
    Restricted { to: &'static str },
    #[error("it is not supported")]
    Provider,
    #[error("offsetwatch cannot run this Java class; give it a token with sasl.oauthbearer-token-file")]
    JavaClass,
    #[error("{}: {}", .0.escape_debug(), .1)]
    Reference(String, #[source] Box<Self>),
    #[error(
        "its provider's class is not FileConfigProvider, DirectoryConfigProvider or EnvVarConfigProvider"
    )]
    ProviderClass,
    #[error("its provider's {0} does not allow it")]
    NotAllowed(&'static str),
    #[error("no variable of that name is set")]
    NoVariable,
    #[error("the file has no such key")]
    NoKey,
    #[error("{0} says otherwise; keep one of them")]
    Contradicted(String),
    #[error("it must start with a login module and the word required")]
    NoLoginModule,
    #[error("its login module is not Plain, Scram, OAuthBearer, Krb5 or IAMLoginModule")]
    UnknownLoginModule,
    #[error(r#"it is not one module with options such as name="value"; check its quotes"#)]
    BadOptions,
    #[error("the option after the password is not supported; or does the password need quotes?")]
    OptionAfterPassword,
    #[error("it has no username; if it goes on in the next line, end this one with \\ and no space")]
    NoUsername,
    #[error("delegation tokens are not supported")]
    DelegationToken,
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Value(#[from] ValueError),
}
