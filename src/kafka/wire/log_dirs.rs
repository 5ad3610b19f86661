//! How many bytes do these partitions take on this broker's disks?

use kafka_protocol::error::ResponseError;
use kafka_protocol::messages::DescribeLogDirsRequest;
use kafka_protocol::messages::describe_log_dirs_request::DescribableLogDirTopic;
use kafka_protocol::protocol::Request;

use super::error::check_response;
use super::partitions::Batches;
use super::{Connection, Question, Target, WireError, text};
use crate::model::Known;

pub struct LogSizes(pub Vec<Target<()>>);

impl Question for LogSizes {
    type Answer = Vec<Known<i64>>;
    const API: &'static str = "DescribeLogDirs";

    async fn ask(&self, connection: &mut Connection) -> Result<Self::Answer, WireError> {
        let api = connection.negotiate(Self::API, DescribeLogDirsRequest::KEY, 1..=4)?;
        let batches = Batches::new(&self.0);
        let mut answers = batches.answers();
        for topics in batches.build(
            |target| target.partition.0,
            |name, ids| DescribableLogDirTopic::default().with_topic(text(name)).with_partitions(ids),
        ) {
            let request = DescribeLogDirsRequest::default().with_topics(Some(topics));
            let response = connection.send(api, request).await?;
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
        }
        Ok(answers.values)
    }
}
