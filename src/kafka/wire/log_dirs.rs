//! How many bytes do these partitions take on this broker's disks?

use bytes::Bytes;
use kafka_protocol::error::ResponseError;
use kafka_protocol::messages::describe_log_dirs_request::DescribableLogDirTopic;
use kafka_protocol::messages::{DescribeLogDirsRequest, DescribeLogDirsResponse};
use kafka_protocol::protocol::{Decodable, Request};

use super::connection::Connection;
use super::error::{WireError, check_response};
use super::partitions::{Batches, Target};
use super::question::{Question, encoded, text};
use crate::domain::unknown::Known;

pub struct LogSizes(pub Vec<Target<()>>);

impl Question for LogSizes {
    type Answer = Vec<Known<i64>>;
    const API: &'static str = "DescribeLogDirs";

    async fn ask(&self, connection: &mut Connection) -> Result<Self::Answer, WireError> {
        let api = connection.negotiate(Self::API, DescribeLogDirsRequest::KEY, 0..=4)?;
        let batches = Batches::new(&self.0);
        let mut answers = batches.answers();
        let topics = batches.build(
            |target| target.partition.0,
            |name, ids| DescribableLogDirTopic::default().with_topic(text(name)).with_partitions(ids),
        );
        let requests =
            topics.into_iter().map(|topics| DescribeLogDirsRequest::default().with_topics(Some(topics)));
        // `kafka-protocol` lacks version 0, which is laid out as version 1.
        let layout = api.version.max(1);
        let mut read = |mut reply: Bytes| {
            let response =
                DescribeLogDirsResponse::decode(&mut reply, layout).map_err(WireError::malformed)?;
            check_response(response.error_code)?;
            // Before version 3, a refusal is a broker without directories.
            if response.results.is_empty() {
                return Err(WireError::Refused(ResponseError::ClusterAuthorizationFailed));
            }
            answers.file(response.results.iter().flat_map(|dir| &dir.topics).map(|topic| {
                // A "future" log is a copy on its way to another directory.
                let current = topic.partitions.iter().filter(|log| !log.is_future_key);
                (topic.name.as_str(), current.map(|log| (log.partition_index, Ok(log.partition_size.max(0)))))
            }));
            Ok(())
        };
        let mut refusal = Ok(());
        // A refusal leaves the connection in use, so the other replies must still be read.
        let on_reply = |reply| match read(reply) {
            Err(error @ WireError::Refused(_)) => {
                refusal = Err(error);
                Ok(())
            }
            outcome => outcome,
        };
        connection.exchange(api, layout >= 2, encoded(requests.collect(), layout)?, on_reply).await?;
        refusal.map(|()| answers.values)
    }
}
