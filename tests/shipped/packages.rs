//! The archive and the Debian package, each installed on a plain Debian and run against a real broker.

use std::path::PathBuf;
use std::process::Command;

use crate::support::*;
use crate::{given, run};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A copy of a minimal Debian with systemd, and with the release in `/dist`. It is not booted.
struct Server {
    root: PathBuf,
    _scratch: Scratch,
}

impl Server {
    fn new() -> Self {
        let scratch = Scratch::new();
        let root = scratch.path("root");
        run(Command::new("cp").arg("-a").arg(given("PLAIN_DEBIAN")).arg(&root));
        run(Command::new("cp").arg("-r").arg(given("DIST")).arg(root.join("dist")));
        let server = Self { root, _scratch: scratch };
        server.shell("cd /dist && sha256sum --check SHA256SUMS");
        server
    }

    fn command(&self, user: &str) -> Command {
        let mut command = Command::new("/usr/sbin/chroot");
        command.env_clear().env("PATH", "/usr/local/bin:/usr/sbin:/usr/bin");
        command.arg(format!("--userspec={user}")).arg(&self.root);
        command
    }

    #[track_caller]
    fn shell(&self, script: &str) -> String {
        run(self.command("root").args(["bash", "-ec", script]))
    }

    /// Runs the unit's command as the unit's user, and has it find a rewind.
    fn watch(&self, unit: &str, name: &str) {
        let cluster = Cluster::shared_kraft();
        cluster.create_topic(name, 1, &[]);
        cluster.writer().write(name, 0, 3000);
        cluster.commit(name, name, &[(0, 2900)]);
        let (server, config) = (cluster.bootstrap(), "/etc/offsetwatch/offsetwatch.toml");
        self.shell(&format!("sed -i s/localhost:9092/{server}/ {config}"));
        // What StateDirectory= does.
        self.shell("install -d -o offsetwatch -g offsetwatch -m 0750 /var/lib/offsetwatch");
        let [user, start] =
            ["User", "ExecStart"].map(|key| self.shell(&format!("sed -n s/^{key}=//p {unit}")));
        let exporter = Exporter::spawn(self.command(user.trim()).args(start.split_whitespace()));
        let build = format!("offsetwatch_build_info version={VERSION} == 1");
        exporter.expect(&[
            &build,
            &format!("_lag g={name} == 100"),
            "offsetwatch_source_up source=offsets_log == 1",
        ]);
        cluster.commit(name, name, &[(0, 100)]);
        exporter.expect(&[&format!("kafka_risk kind=incident g={name} == 1")]);
        exporter.stop();
        let undo = format!(
            "offsets --group {name} --before-incident --config.file {config} --state.dir /var/lib/offsetwatch"
        );
        let printed = run(self.command(user.trim()).arg("offsetwatch").args(undo.split(' ')));
        assert!(printed.starts_with(&format!("{name},0,2900\n")), "{printed}");
    }

    fn has_its_manual(&self, prefix: &str) {
        let complete =
            "COMP_WORDS=(offsetwatch rest); COMP_CWORD=1; _offsetwatch offsetwatch rest offsetwatch";
        let script = format!("{prefix}/share/bash-completion/completions/offsetwatch");
        assert_eq!(self.shell(&format!("source {script}; {complete}; echo $COMPREPLY")), "restore\n");
        for (page, flag) in
            [("offsetwatch", "--sasl.mechanism"), ("offsetwatch-restore", "--before-incident")]
        {
            let mut man = Command::new("man");
            man.args(["--warnings", "-M", &format!("{}{prefix}/share/man", self.root.display()), page]);
            let text = run(man.env("LC_ALL", "C").env("MANWIDTH", "200"));
            assert!(text.contains(flag) && !text.contains("warning: "), "{text}");
        }
    }
}

#[test]
fn the_archive_is_unpacked_and_watches() {
    let server = Server::new();
    server.shell("tar -x -f /dist/*.tar.gz -C /usr/local --strip-components=1 --no-overwrite-dir");
    server.shell(
        "useradd --system --user-group --home-dir /var/lib/offsetwatch --shell /usr/sbin/nologin offsetwatch
         install -D -m 0640 -g offsetwatch /usr/local/share/doc/offsetwatch/config/offsetwatch.toml /etc/offsetwatch/offsetwatch.toml
         systemctl enable offsetwatch",
    );
    server.watch("/usr/local/lib/systemd/system/offsetwatch.service", "archived");
    server.has_its_manual("/usr/local");
}

#[test]
fn the_package_is_installed_watches_and_leaves_the_state_behind() {
    let server = Server::new();
    server.shell("dpkg -i /dist/*.deb && dpkg --verify offsetwatch && systemctl enable offsetwatch");
    assert_eq!(server.shell("stat -c '%a %U %G' /etc/offsetwatch"), "750 root offsetwatch\n");
    server.watch("/usr/lib/systemd/system/offsetwatch.service", "packaged");
    server.has_its_manual("/usr");

    server.shell("dpkg -i /dist/*.deb && grep -q 127.0.0.1 /etc/offsetwatch/offsetwatch.toml");
    server.shell("dpkg --purge offsetwatch && test -f /var/lib/offsetwatch/state");
    assert_eq!(server.shell("find /etc /usr -name '*offsetwatch*'"), "");
}
