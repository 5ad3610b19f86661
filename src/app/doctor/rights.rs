//! The ACLs that are missing, what each costs, and the commands that add them.

use super::findings::{Findings, Grade};
use crate::domain::absent::{Absent, Offering};
use crate::domain::filter::NameFilter;
use crate::domain::names::OFFSETS_TOPIC;
use crate::domain::units::BrokerId;
use crate::kafka::examine::Reached;
use crate::kafka::examine::rights::{ANY_NAME, Right};
use crate::kafka::security::{self, token};
use crate::kafka::wire::WireError;
use crate::settings::cluster::{ClusterSettings, KafkaSettings};
use crate::settings::security::{Sasl, TokenSource};
use crate::tls::client::distinguished;
use crate::words::quoted;

#[derive(Clone, Copy)]
enum Scope {
    Topics,
    Groups,
    OffsetsTopic,
    Cluster,
}

struct Need {
    right: Right,
    operation: &'static str,
    scope: Scope,
    /// How bad it is to lack it.
    grade: Grade,
    cost: &'static str,
}

const fn need(right: Right, operation: &'static str, scope: Scope, cost: &'static str) -> Need {
    Need { right, operation, scope, grade: Grade::Failed, cost }
}

const ALWAYS: [Need; 5] = [
    need(Right::DescribeTopic, "Describe", Scope::Topics, "they are invisible, and so is the lag on them"),
    need(Right::DescribeGroup, "Describe", Scope::Groups, "they have no series"),
    need(
        Right::DescribeTopicConfigs,
        "DescribeConfigs",
        Scope::Topics,
        "no headroom, retention or min-ISR series",
    ),
    need(
        Right::DescribeClusterConfigs,
        "DescribeConfigs",
        Scope::Cluster,
        "no expiry deadlines, unless kafka.offsets-retention is set, and no hazards in the brokers' settings",
    ),
    need(Right::DescribeCluster, "Describe", Scope::Cluster, "no sizes, size headroom or reassignments"),
];
const FOR_THE_TAIL: Need = need(
    Right::ReadTopic,
    "Read",
    Scope::OffsetsTopic,
    "expiry deadlines are bounds, and there are no commit times",
);
const FOR_MARKERS: Need = Need {
    grade: Grade::Note,
    ..need(
        Right::ReadTopic,
        "Read",
        Scope::Topics,
        "a gap of one offset is never treated as harm. This right is optional",
    )
};

const FOR_WRITING: [Need; 2] = [
    need(Right::ReadGroup, "Read", Scope::Groups, "their offsets cannot be held, released or restored"),
    need(Right::ReadTopic, "Read", Scope::Topics, "offsets in them cannot be held, released or restored"),
];

pub async fn check(
    cluster: &ClusterSettings,
    writes: bool,
    brokers: &mut [(BrokerId, Reached)],
    findings: &mut Findings,
) {
    let (kafka, filters) = (&cluster.kafka, &cluster.filters);
    let principal = principal(kafka);
    findings.section(format!("Rights of {}", principal.as_deref().unwrap_or("this identity")));
    let mut groups = Vec::new();
    for (id, broker) in brokers.iter_mut() {
        match broker.groups(&filters.groups).await {
            Ok(listed) => groups.extend(listed.iter().map(|name| name.to_string())),
            Err(error) if error.is_fatal() => {
                not_checked(&format!("The groups of broker {id}"), &error, findings)
            }
            // The checks below name the cause.
            Err(_) => {}
        }
    }
    let Some((id, broker)) = brokers.first_mut() else { return };
    let topics: Vec<String> =
        broker.topics.iter().filter(|(_, topic)| topic.selected).map(|(name, _)| name.to_string()).collect();

    // Writing takes the markers' right too, and it is not optional then.
    let markers = (cluster.poll.check_markers && !writes).then_some(FOR_MARKERS);
    let wanted = [cluster.tail_offsets_log.then_some(FOR_THE_TAIL), markers].into_iter().flatten();
    for need in ALWAYS.into_iter().chain(wanted).chain(FOR_WRITING.into_iter().filter(|_| writes)) {
        if is_declared_absent(need.right, &cluster.absent) {
            continue;
        }
        let and_any = |names: &[String]| [names, &[ANY_NAME.to_owned()]].concat();
        let (what, resource, names, filter) = match need.scope {
            Scope::Topics => ("topics", "--topic '*'", and_any(&topics), Some(&filters.topics)),
            Scope::Groups => ("groups", "--group '*'", and_any(&groups), Some(&filters.groups)),
            Scope::OffsetsTopic => {
                (OFFSETS_TOPIC, "--topic __consumer_offsets", vec![OFFSETS_TOPIC.into()], None)
            }
            Scope::Cluster => ("the cluster", "--cluster", vec![id.to_string()], None),
        };
        let subject = format!("{} on {what}", need.operation);
        let denied = match broker.denied(need.right, &names).await {
            Ok(denied) => denied,
            Err(error) => {
                not_checked(&subject, &error, findings);
                continue;
            }
        };
        let Some(denial) = Denial::of(denied, filter) else {
            findings.add(Grade::Fine, &subject, "");
            continue;
        };
        let grade = if denial.may_be_meant { Grade::Note } else { need.grade };
        findings.add(grade, &subject, format!("{}. The cost: {}", denial.text, need.cost));
        findings.advise(if denial.is_by_deny_acl {
            "Other names are allowed, so a Deny ACL is the cause; kafka-acls.sh --list shows it.".into()
        } else {
            remedy(kafka, principal.as_deref(), need.operation, resource)
        });
    }
}

/// An old broker cannot be asked everything. One that does not answer would fail the daemon too.
fn not_checked(subject: &str, error: &WireError, findings: &mut Findings) {
    let grade = if error.is_fatal() { Grade::Failed } else { Grade::Note };
    findings.add(grade, subject, format!("not checked: {error}"));
}

/// Whether nothing is left that would use the right.
fn is_declared_absent(right: Right, absent: &Absent) -> bool {
    let used_for: &[Offering] = match right {
        Right::DescribeTopicConfigs => &[Offering::TopicConfigs],
        Right::DescribeClusterConfigs => &[Offering::BrokerConfigs],
        Right::DescribeCluster => &[Offering::LogDirs, Offering::Reassignments],
        _ => return false,
    };
    used_for.iter().all(|offering| absent.contains(offering))
}

struct Denial {
    text: String,
    /// With a filter, the ACLs may well cover all that is watched.
    may_be_meant: bool,
    is_by_deny_acl: bool,
}

impl Denial {
    fn of(mut denied: Vec<String>, filter: Option<&NameFilter>) -> Option<Self> {
        denied.first()?;
        let Some(filter) = filter else {
            return Some(Self { text: "denied".into(), may_be_meant: false, is_by_deny_acl: false });
        };
        let is_general = denied.extract_if(.., |name| name == ANY_NAME).count() > 0;
        let text = match denied.as_slice() {
            [] => "not granted on every name, and Kafka does not say which it hides".into(),
            [only] => format!("denied on {only:?}"),
            [first, others @ ..] => format!("denied on {first:?} and {} more", others.len()),
        };
        Some(Self {
            text,
            may_be_meant: denied.is_empty() && !filter.include.is_empty(),
            is_by_deny_acl: !is_general,
        })
    }
}

fn remedy(kafka: &KafkaSettings, principal: Option<&str>, operation: &str, resource: &str) -> String {
    if let Some(Sasl::Bearer { source: TokenSource::MskIam { .. }, .. }) = kafka.sasl {
        return "MSK with IAM has no ACLs; docs/permissions.md gives the policy's actions.".into();
    }
    let server = kafka.servers.first().map(ToString::to_string).unwrap_or_default();
    format!(
        "kafka-acls.sh --bootstrap-server {} --command-config admin.properties --add --allow-principal {} --operation {operation} {resource}",
        quoted(&server),
        quoted(principal.unwrap_or("User:NAME")),
    )
}

/// The name that a broker with the default mapping rules gives us.
fn principal(kafka: &KafkaSettings) -> Option<String> {
    let name = match (&kafka.sasl, kafka.tls.as_ref().and_then(|tls| security::tls_files(tls).ok()?.pair)) {
        (Some(Sasl::Password { username, .. }), _) => username.clone(),
        (Some(Sasl::Bearer { source, .. }), _) => token::current(source, kafka.timeout).ok()?.subject?,
        (Some(Sasl::Kerberos { identity, .. }), _) => {
            identity.principal.as_ref()?.split(['/', '@']).next()?.into()
        }
        (None, Some(pair)) => distinguished(pair.certificate.subject_name()),
        (None, None) => "ANONYMOUS".into(),
    };
    Some(format!("User:{name}"))
}
