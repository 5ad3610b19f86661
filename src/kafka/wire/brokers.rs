//! The links to a cluster's brokers, kept in step with its metadata.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;

use super::error::{ConnectError, NoBroker, WireError};
use super::link::{Aside, Dialer, Link};
use super::metadata::Metadata;
use super::pace::{Pace, Tier};
use super::partitions::Target;
use super::question::Question;
use crate::domain::address::Address;
use crate::domain::filter::NameFilter;
use crate::domain::names::OFFSETS_TOPIC;
use crate::domain::observer::RequestObserver;
use crate::domain::placement::Placement;
use crate::domain::snapshot::{Broker, Topics};
use crate::domain::units::BrokerId;
use crate::domain::unknown::Known;
use crate::settings::cluster::KafkaSettings;

/// How long one broker has to answer Metadata before the next is asked as well.
const HEDGE_AFTER: Duration = Duration::from_millis(750);

/// What Redpanda says until it has chosen a cluster id.
const NO_ID_YET: &str = "redpanda.initializing";

pub struct Brokers {
    dialer: Dialer,
    known: BTreeMap<BrokerId, Link>,
    paces: BTreeMap<BrokerId, Pace>,
    /// Whose metadata is used. It stays the same so that views do not flip between brokers.
    informant: Option<Address>,
    pub cluster_id: Option<Arc<str>>,
}

impl Brokers {
    pub fn new(settings: KafkaSettings, observer: Arc<dyn RequestObserver>) -> Self {
        Self {
            dialer: Dialer { settings, observer },
            known: BTreeMap::new(),
            paces: BTreeMap::new(),
            informant: None,
            cluster_id: None,
        }
    }

    /// Starts a poll: gives every broker a new chance and reads the metadata.
    pub async fn begin_poll(&mut self, filter: &NameFilter) -> Result<Topics, NoBroker> {
        self.known.values_mut().for_each(|link| link.failure = None);
        let (addresses, mut topics, cluster_id) = self.ask_any(&Metadata { filter }).await?;
        if let Some(topic) = topics.get_mut(OFFSETS_TOPIC) {
            topic.placement = Placement::of_cluster(cluster_id.as_deref());
        }
        self.cluster_id = cluster_id.filter(|id| &**id != NO_ID_YET);
        self.known.retain(|id, link| addresses.get(id) == Some(&link.address));
        for (id, address) in addresses {
            self.known.entry(id).or_insert_with(|| Link::new(address));
        }
        Ok(topics)
    }

    /// Turns to the next broker for metadata: this one's view may be out of date.
    pub fn change_informant(&mut self) {
        let addresses = self.known.values().map(|link| &link.address);
        let mut rest = addresses.skip_while(|address| Some(*address) != self.informant.as_ref());
        self.informant = rest.nth(1).cloned();
    }

    pub fn ids(&self) -> impl Iterator<Item = BrokerId> {
        self.known.keys().copied()
    }

    /// The brokers that have not failed in this poll.
    pub fn healthy(&self) -> impl Iterator<Item = BrokerId> {
        self.known.iter().filter(|(_, link)| link.failure.is_none()).map(|(id, _)| *id)
    }

    pub fn describe(&self) -> BTreeMap<BrokerId, Broker> {
        let describe = |link: &Link| Broker {
            address: link.address.clone(),
            generation: link.generation,
            caps_min_isr: link.caps_min_isr,
        };
        self.known.iter().map(|(id, link)| (*id, describe(link))).collect()
    }

    /// Puts each question to its broker, all at once.
    pub async fn ask_each<Q: Question>(
        &mut self,
        questions: impl IntoIterator<Item = (BrokerId, Q)>,
    ) -> Vec<(BrokerId, Q, Result<Q::Answer, WireError>)> {
        let dialer = &self.dialer;
        let mut links: BTreeMap<BrokerId, &mut Link> =
            self.known.iter_mut().map(|(id, link)| (*id, link)).collect();
        let mut asking = Vec::new();
        for (id, question) in questions {
            let link = links.remove(&id);
            asking.push(async move {
                let answer = match link {
                    Some(link) => link.ask(dialer, &question).await,
                    None => Err(ConnectError::UnknownBroker.into()),
                };
                (id, question, answer)
            });
        }
        join_all(asking).await
    }

    /// Puts its targets to each broker at the pace that it can take, for about `time`.
    pub async fn ask_paced<T: Clone, A: Clone, Q: Question<Answer = Vec<Known<A>>>>(
        &mut self,
        targets: &BTreeMap<BrokerId, Vec<(Tier, Target<T>)>>,
        question: fn(Vec<Target<T>>) -> Q,
        time: Duration,
    ) -> Vec<(BrokerId, Vec<Known<A>>)> {
        let (dialer, end) = (&self.dialer, tokio::time::Instant::now() + time);
        self.paces =
            self.known.keys().map(|id| (*id, self.paces.get(id).copied().unwrap_or_default())).collect();
        let ask = |((id, link), pace): ((&BrokerId, _), _)| Some((*id, link, pace, targets.get(id)?));
        let asking = self.known.iter_mut().zip(self.paces.values_mut()).filter_map(ask).map(
            |(id, link, pace, targets)| async move {
                (id, Pace::ask(pace, (link, dialer), targets, question, end).await)
            },
        );
        join_all(asking.collect::<Vec<_>>()).await
    }

    /// Asks on a connection of its own, for a question that would hold up those behind it.
    pub async fn ask_apart<Q: Question>(&self, id: BrokerId, question: &Q) -> Result<Q::Answer, WireError> {
        let link = self.known.get(&id).ok_or(ConnectError::UnknownBroker)?;
        Link::new(link.address.clone()).ask(&self.dialer, question).await
    }

    /// Such a connection, to keep. It is made with the first question.
    pub fn aside(&self, id: BrokerId) -> Option<Aside> {
        Some(Aside::new(self.dialer.clone(), self.known.get(&id)?.address.clone()))
    }

    /// Takes the first answer from a known broker or a bootstrap server.
    pub(in crate::kafka) async fn ask_any<Q: Question>(
        &mut self,
        question: &Q,
    ) -> Result<Q::Answer, NoBroker> {
        let dialer = &self.dialer;
        let is_known = |server: &&Address| self.known.values().any(|link| link.address == **server);
        let unknown = dialer.settings.servers.iter().filter(|server| !is_known(server));
        let mut bootstrap: Vec<Link> = unknown.cloned().map(Link::new).collect();
        let mut links: Vec<&mut Link> = self.known.values_mut().chain(&mut bootstrap).collect();
        links.sort_by_key(|link| Some(&link.address) != self.informant.as_ref());

        let mut waiting = links.into_iter();
        let mut asking = FuturesUnordered::new();
        let mut failures = Vec::new();
        loop {
            if let Some(link) = waiting.next() {
                asking.push(async move { (link.ask(dialer, question).await, link.address.clone()) });
            }
            match tokio::time::timeout(HEDGE_AFTER, asking.next()).await {
                Ok(Some((Ok(answer), address))) => {
                    self.informant = Some(address);
                    return Ok(answer);
                }
                Ok(Some((Err(error), address))) => failures.push((address, error)),
                Ok(None) => break,
                Err(_still_waiting) => {}
            }
        }
        Err(NoBroker(failures))
    }
}
