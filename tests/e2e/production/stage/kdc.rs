//! MIT's key distribution centre.

use std::net::TcpStream;
use std::process::Command;

use super::{USER, finish};
use crate::support::{Process, Scratch, free_port, wait_until};

pub struct Kdc {
    pub config: String,
    process: Process,
    files: Scratch,
}

impl Kdc {
    /// Each of `USER`'s principals has tickets that last this long.
    pub const TICKET_SECONDS: u32 = 20;
    pub const PASSWORD: &str = "kerberos-password";

    pub fn start() -> Self {
        let (files, address) = (Scratch::new(), format!("127.0.0.1:{}", free_port()));
        let modules =
            std::env::var("KDB_MODULE_DIR").map(|dir| format!("db_module_dir = {dir}")).unwrap_or_default();
        let directory = files.path("").display().to_string();
        let config = files.write(
            "krb5.conf",
            format!(
                "[libdefaults]\ndefault_realm = TESTS\ndns_lookup_kdc = false\ndns_lookup_realm = false\nrdns = false\n\
                 dns_canonicalize_hostname = false\nqualify_shortname = \"\"\nudp_preference_limit = 1\n\
                 [realms]\nTESTS = {{\nkdc = {address}\nkdc_listen = {address}\nkdc_tcp_listen = {address}\n\
                 database_name = {directory}principals\nkey_stash_file = {directory}stash\n}}\n\
                 [domain_realm]\nlocalhost = TESTS\n[dbmodules]\n{modules}\n[logging]\nkdc = STDERR\n"
            ),
        );
        let tool = |program: &str| {
            let mut command = Command::new(program);
            command.env("KRB5_CONFIG", &config).env("KRB5_KDC_PROFILE", &config);
            command
        };
        let succeed = |command: &mut Command| {
            let (code, output) = finish(command);
            assert_eq!(code, 0, "{output}");
        };
        succeed(tool("kdb5_util").args(["create", "-s", "-P", "master"]));
        let life = format!("-maxlife {}s +requires_preauth", Self::TICKET_SECONDS);
        for query in [
            "addprinc -randkey kafka/localhost".into(),
            format!("ktadd -k {directory}kafka.keytab kafka/localhost"),
            format!("addprinc -randkey {life} {USER}/keytab"),
            format!("ktadd -k {directory}client.keytab {USER}/keytab"),
            format!("addprinc -pw {} {life} {USER}", Self::PASSWORD),
        ] {
            succeed(tool("kadmin.local").args(["-p", "tests"]).args(query.split(' ')));
        }
        let mut process = Process::spawn(tool("krb5kdc").arg("-n"), &files.path("log"));
        wait_until("the KDC", || {
            process.assert_running();
            TcpStream::connect(&address).is_ok()
        });
        Self { config, process, files }
    }

    pub fn keytab(&self, whose: &str) -> String {
        self.files.path(&format!("{whose}.keytab")).display().to_string()
    }

    pub fn logins(&self, principal: &str) -> usize {
        let wanted = format!(" {principal}@TESTS for krbtgt");
        self.process.log().lines().filter(|line| line.contains("ISSUE") && line.contains(&wanted)).count()
    }
}
