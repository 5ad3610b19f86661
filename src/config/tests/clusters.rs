use super::load_file;
use crate::settings::secret::Secret;
use crate::settings::security::Sasl;

const TWO: &str = "
poll.interval = '1m'
sasl = { mechanism = 'plain', username = 'shared', password = 'shared' }
groups = [{ team = 'all' }]

[[clusters]]
name = 'a'
kafka = { server = 'a', labels = { zone = 'z', env = 'prod' } }
sasl.password_env = 'OF_A'
groups = [{ team = 'of a' }]

[[clusters]]
name = 'b'
kafka.server = 'b'
poll.interval = '2m'
sasl.enabled = false
";

#[test]
fn an_entry_beats_the_top_of_the_file_and_a_flag_beats_both() {
    let load = |flags: &[&str]| load_file("c.toml", TWO, flags, &[("OF_A", "own")]).unwrap().clusters;
    let [a, b] = &load(&[])[..] else { panic!() };
    assert_eq!((a.poll.interval.as_secs(), b.poll.interval.as_secs()), (60, 120));
    assert_eq!(format!("{:?}", a.labels), r#"[("kafka_cluster", "a"), ("env", "prod"), ("zone", "z")]"#);
    assert!(
        matches!(&a.kafka.sasl, Some(Sasl::Password { password: Secret::Value(own), .. }) if own == "own")
    );
    assert_eq!(b.kafka.sasl, None);
    // The last entry holds the thresholds.
    assert_eq!((a.policies[0].team.as_deref(), a.policies.len(), b.policies.len()), (Some("of a"), 3, 2));
    assert!(load(&["--poll.interval=3s"]).iter().all(|cluster| cluster.poll.interval.as_secs() == 3));
}

#[test]
fn settings_are_equal_only_if_their_secrets_and_patterns_are() {
    let a = |flags: &[&str], secret| {
        load_file("c.toml", TWO, flags, &[("OF_A", secret)]).unwrap().clusters.remove(0)
    };
    assert_eq!(a(&[], "one"), a(&[], "one"));
    assert_ne!(a(&[], "one"), a(&[], "other"));
    assert_ne!(a(&["--group.filter=x"], "one"), a(&["--group.filter=y"], "one"));
}

#[test]
fn an_error_names_the_cluster() {
    for (file, flags, expected) in [
        (TWO, &[][..], "cluster \"a\": sasl.password_env in entry 1 of clusters in c.toml: no variable"),
        (TWO, &["--kafka.server=c"], "--kafka.server: the config file lists clusters"),
        ("clusters = [{name = 'a'}, {name = 'a'}]", &[], "two clusters are named \"a\""),
        ("clusters = [{name = 'a'}, {}]", &[], "entry 2 of clusters in c.toml has no name"),
        ("clusters = [{name = 'a', log.level = 'info'}]", &[], "move it to the top of the file"),
        ("[clusters]\nname = 'a'", &[], "write [[clusters]]"),
        ("kafka.labels = 'a-b=c'", &[], "\"a-b\" is not a label name"),
        ("kafka.labels = 'prod'", &[], "\"prod\" has no value"),
    ] {
        let message = load_file("c.toml", file, flags, &[]).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}
