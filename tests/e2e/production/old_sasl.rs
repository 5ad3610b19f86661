//! Brokers before 1.0 take the messages of SASL bare, outside any request.

use kafka_protocol::messages::FindCoordinatorRequest;
use rdkafka::ClientConfig;

use super::stage::*;
use crate::support::*;

const VERSION: &str = "0.10.2.2";

#[test]
#[ignore = "run by scripts/test-matrix"]
fn plain_on_0_10() {
    let (zookeeper, files) = (Cluster::stopped(VERSION, 1, &[]), Scratch::new());
    zookeeper.start_coordinator();
    let (open, locked) = (zookeeper.address(0), format!("127.0.0.1:{}", free_port()));
    let users = "KafkaServer { org.apache.kafka.common.security.plain.PlainLoginModule required user_ann=\"right\"; };";
    let properties = format!(
        "{}broker.id=0\nlog.dirs={}\nzookeeper.connect={}\nzookeeper.connection.timeout.ms=60000\nzookeeper.session.timeout.ms=30000\n\
         listeners=PLAINTEXT://{open},SASL_PLAINTEXT://{locked}\nsasl.enabled.mechanisms=PLAIN\noffsets.topic.replication.factor=1\n",
        include_str!("../java/server.properties"),
        files.path("data").display(),
        zookeeper.zookeeper(),
    );
    let mut command = java(VERSION);
    command.arg(format!("-Djava.security.auth.login.config={}", files.write("jaas.conf", users)));
    command.args([
        "-Dzookeeper.sasl.client=false",
        "kafka.Kafka",
        &files.write("server.properties", properties),
    ]);
    let mut broker = Process::spawn(&mut command, &files.path("log"));
    eventually("a coordinator", || {
        broker.assert_running();
        check(call(&open, 0, &FindCoordinatorRequest::default().with_key(text("g")))?.error_code)
    });
    Writer(ClientConfig::new().set("bootstrap.servers", &open).create().unwrap()).write("t", 0, 10);
    eventually("a commit", || {
        check(call(&open, 2, &commit_request("g", "t", &[(0, 3)]))?.topics[0].partitions[0].error_code)
    });

    let as_ann = |password: &str| {
        let mut command = on(&locked, &["--sasl.mechanism=plain", "--sasl.username=ann"]);
        command.env("SASL_USER_PASSWORD", password);
        command
    };
    Exporter::spawn(&mut as_ann("right"))
        .expect(&["_lag g=g t=t == 7", "_offset_expiry_info g=g basis=exact == 1"]);
    let (code, report) = finish(as_ann("right").arg("doctor"));
    assert!(code == 0 && report.contains("note  DescribeConfigs: not offered"), "{report}");
    let (code, report) = finish(as_ann("wrong").arg("doctor"));
    assert!(code == 1 && report.contains("FAIL  SASL: the broker refused user \"ann\""), "{report}");
}
