//! The command lines that are generated for kafka_exporter.

use super::stage::*;
use crate::support::*;

#[test]
fn strimzis_command_line() {
    let (broker, files) = (Secured::shared(), Scratch::new());
    let line = format!(
        "--kafka.version=4.4.0 --group.filter=.* --topic.filter=.* --group.exclude=^tmp --topic.exclude=^__ --verbosity=1 \
         --tls.enabled --tls.ca-file={} --tls.cert-file={} --tls.key-file={} --log.enable-sarama --no-offset.show-all",
        broker.ca_file,
        files.write("client.crt", broker.client.pem()),
        files.write("client.key", broker.client.key_pem()),
    );
    let exporter = Exporter::spawn(&mut broker.command("mutual", &line.split(' ').collect::<Vec<_>>()));
    broker.expect_everything(&exporter);
    assert_eq!(exporter.get("/healthz"), (200, "ok".into()));
    let notices = exporter.logged("these flags of kafka_exporter");
    assert_eq!(notices.len(), 1);
    assert!(
        notices[0]["message"]
            .as_str()
            .unwrap()
            .ends_with("--kafka.version, --offset.show-all, --log.enable-sarama")
    );
}

#[test]
fn the_helm_charts_command_line_from_a_file() {
    let (broker, files) = (Secured::shared(), Scratch::new());
    let arguments = format!(
        "# From the chart\n\n--verbosity=0\n--kafka.server={0}\n--kafka.server={0}\n--kafka.labels=env=prod,dc=b\n--tls.enabled\n\
         --tls.ca-file={1}\n--tls.cert-file={2}.crt\n--tls.key-file={2}.key\n--sasl.enabled\n--sasl.mechanism=scram-sha512\n\
         --sasl.username={USER}\n--sasl.password={PASSWORD}\n--sasl.handshake=false\n--sasl.realm=\n\
         --server.tls.mutual-auth-enabled=false\n--web.telemetry-path=/\n",
        broker.address("both"),
        broker.ca_file,
        files.path("absent").display(),
    );
    let exporter = Exporter::spawn(offsetwatch().arg(format!("@{}", files.write("arguments", arguments))));
    broker.expect_everything(&exporter);
    Scrape::parse(exporter.get("/").1).assert(&["_lag g=g env=prod dc=b == 7"]);
    assert_eq!(exporter.logged("neither --tls.cert-file nor --tls.key-file exists").len(), 1);
}

#[test]
fn the_help_is_short_and_the_long_help_has_everything() {
    let [(short_code, short), (long_code, long)] =
        ["--help", "--help-long"].map(|flag| finish(offsetwatch().arg(flag)));
    assert_eq!((short_code, long_code), (0, 0));
    for flag in ["--sasl.keytab-path", "--tls.ca-file", "--topic.workers"] {
        assert!(long.contains(flag) && !short.contains(flag), "{flag}");
    }
}

#[test]
fn a_label_that_a_series_has_is_refused() {
    let (code, output) = finish(offsetwatch().args(["--config.check", "--kafka.labels=topic=x"]));
    assert!(code == 1 && output.contains("some series have a label topic of their own"), "{output}");
}
