//! `reshard`, on the directories of real daemons.

use std::path::{Path, PathBuf};

use crate::support::*;

fn reshard(from: &[&Path], shards: &str, to: &Path) -> Printed {
    let mut command = offsetwatch();
    command.args(["reshard", "--shards", shards, "--to"]).arg(to);
    from.iter().for_each(|directory| _ = command.arg("--from").arg(directory));
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    eprintln!("{text}");
    Printed { code: output.status.code().unwrap(), text }
}

#[test]
fn from_two_shards_to_three_and_to_one_no_incident_acknowledgement_or_history_is_lost() {
    let (cluster, scratch) = (Cluster::shared_kraft(), Scratch::new());
    let keepsakes = Keepsakes::stage(cluster, "regrouped");
    let directories = |count: usize| -> Vec<PathBuf> {
        (0..count).map(|index| scratch.path(&format!("of-{count}/{index}"))).collect()
    };
    let start = |count: usize| -> (Vec<Exporter>, Vec<String>) {
        let shard = |(index, directory): (usize, PathBuf)| {
            let own = [format!("--shard.count={count}"), format!("--shard.index={index}")];
            let state = ["--state.dir", directory.to_str().unwrap(), "--history.interval=100ms"];
            let flags = [&state[..], &[&own[0], &own[1], "--cluster.name=eu/1", NOTES]].concat();
            let exporter = Exporter::start_on(cluster, "regrouped", &flags);
            let address = exporter.address.clone();
            (exporter, address)
        };
        directories(count).into_iter().enumerate().map(shard).unzip()
    };
    let (mut running, daemons) = start(2);
    let incidents = keepsakes.rewind(&daemons);
    let time = keepsakes.acknowledge_and_move_on(&daemons);

    let ([first, second], to) = (<[_; 2]>::try_from(directories(2)).unwrap(), scratch.path("of-3"));
    reshard(&[&first, &second], "3", &to).assert(1, &["stop every shard first"]);
    reshard(&[&first, &first], "3", &to).assert(1, &["is given twice"]);
    reshard(&[&first, &scratch.path("")], "3", &to).assert(1, &["there is no saved state in it"]);
    reshard(&[&first], "3", &second).assert(1, &["is not empty"]);
    reshard(&[&first], "0", &to).assert(1, &["--shards"]);
    let journal = Path::new("cluster-eu%2F1/journal/run.jsonl");
    std::fs::create_dir(second.join(journal).parent().unwrap()).unwrap();
    std::fs::write(second.join(journal), "undo").unwrap();

    for (old, new) in [(2, 3), (3, 1)] {
        running.into_iter().for_each(Exporter::stop);
        let from = directories(old);
        let from: Vec<&Path> = from.iter().map(PathBuf::as_path).collect();
        let summary = if new == 1 { "8 groups, 8 incidents, 8 acknowledgements" } else { "acknowledgements" };
        reshard(&from, &new.to_string(), &scratch.path(&format!("of-{new}"))).assert(0, &[summary]);
        assert!(directories(new).iter().all(|directory| directory.join(journal).exists()));
        let daemons;
        (running, daemons) = start(new);
        keepsakes.assert_kept(&daemons, &incidents, &time);
    }
}
