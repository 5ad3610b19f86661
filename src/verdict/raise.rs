//! The command that raises a topic's retention. We change no setting ourselves.

use crate::assess::retention::rescue::Raise;
use crate::domain::snapshot::Generation;
use crate::settings::tools::ToolAccess;
use crate::words::quoted;

/// `None` if there is nothing to raise, or the `oldest` broker's release has no such tool.
pub fn command(access: &ToolAccess, oldest: Option<Generation>, topic: &str, raise: Raise) -> Option<String> {
    let time = raise.time.map(|time| format!("retention.ms={time}"));
    let bytes = raise.bytes.map(|bytes| format!("retention.bytes={bytes}"));
    let settings = [time, bytes].into_iter().flatten().reduce(|one, other| format!("{one},{other}"))?;
    let target = match oldest {
        Some(Generation::V0_8) => return None,
        // Up to 2.3, the tool that comes with the broker changes a topic only through ZooKeeper.
        Some(oldest) if oldest <= Generation::WhenEmpty => {
            format!("--zookeeper {}", access.zookeeper.as_deref().map_or("\"$ZOOKEEPER\"".into(), addresses))
        }
        _ => {
            let login = if access.is_secured { " --command-config client.properties" } else { "" };
            format!("--bootstrap-server {}{login}", addresses(&access.bootstrap))
        }
    };
    // With the equals sign, a name that starts with a dash is no flag.
    let topic = quoted(topic);
    Some(format!(
        "kafka-configs.sh {target} --alter --entity-type topics --entity-name={topic} --add-config {settings}"
    ))
}

/// As one word of a shell command.
pub fn addresses(list: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-:,/".contains(c);
    if list.chars().all(is_plain) { list.into() } else { quoted(list) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::units::Span;

    #[test]
    fn the_command_suits_the_release_and_the_way_in() {
        let plain = ToolAccess { bootstrap: "a:1,b:2".into(), zookeeper: None, is_secured: false };
        let odd =
            ToolAccess { bootstrap: "[::1]:1".into(), zookeeper: Some("z:1/k".into()), is_secured: true };
        let both = Raise { time: Some(Span(5)), bytes: Some(7) };
        for (access, oldest, target) in [
            (&plain, None, "--bootstrap-server a:1,b:2"),
            (
                &odd,
                Some(Generation::Current),
                "--bootstrap-server '[::1]:1' --command-config client.properties",
            ),
            (&odd, Some(Generation::WhenEmpty), "--zookeeper z:1/k"),
            (&plain, Some(Generation::PerCommit), "--zookeeper \"$ZOOKEEPER\""),
        ] {
            let rest =
                "--alter --entity-type topics --entity-name=-t --add-config retention.ms=5,retention.bytes=7";
            assert_eq!(
                command(access, oldest, "-t", both),
                Some(format!("kafka-configs.sh {target} {rest}"))
            );
        }
        assert_eq!(command(&plain, Some(Generation::V0_8), "t", both), None);
        assert_eq!(command(&plain, None, "t", Raise::default()), None);
    }
}
