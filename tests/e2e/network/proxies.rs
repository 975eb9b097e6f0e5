//! `caFile` and the proxy variables, with nginx for TLS, tinyproxy and microsocks.

use std::process::Command;

use serde_json::{Value, json};

use super::{slack, workspace};
use crate::support::{Daemon, Server, Workspace, free_port, repository};

const PASSWORD: &str = "proxy-password";

/// A Slack that is also served over TLS, with a certificate from a private authority.
struct Site {
    server: Server,
    tls_port: u16,
    _nginx: Daemon,
    folder: tempfile::TempDir,
}

impl Site {
    fn start() -> Self {
        let server = Server::start(|request| slack(request, 1, 1, "word"));
        let (folder, tls_port) = (tempfile::tempdir().unwrap(), free_port());
        let mut nginx = Command::new(repository("tests/servers/tls"));
        nginx.arg(folder.path()).args([tls_port.to_string(), server.port().to_string()]);
        Self { server, tls_port, _nginx: Daemon::start(&mut nginx, tls_port), folder }
    }

    fn workspace(&self, scheme: &str) -> Workspace {
        let port = if scheme == "https" { self.tls_port } else { self.server.port() };
        let connector = json!({"baseUrl": format!("{scheme}://127.0.0.1:{port}"), "caFile": "ca.pem"});
        let workspace = workspace("slack", connector, json!({"retries": 0}));
        workspace.write("ca.pem", std::fs::read(self.folder.path().join("ca.pem")).unwrap());
        workspace
    }

    /// Only the proxy wants a login, so a request that is stopped for lack of one has gone to the proxy.
    #[track_caller]
    fn assert_proxied(&self, scheme: &str, variable: &str, proxy_scheme: &str, port: u16) {
        let proxy = |login: &str| format!("{proxy_scheme}://{login}127.0.0.1:{port}");
        let mut workspace = self.workspace(scheme);
        // tinyproxy closes each connection without saying so, and a request may already be on its way there.
        workspace.edit_config(|config| config["datasources"]["slack"]["limits"]["retries"] = json!(2));
        self.server.take_requests();
        let refused = workspace.set_env(variable, proxy("")).failing_refresh();
        assert!(refused.to_string().contains("proxy"), "{refused}");
        assert!(self.server.take_requests().is_empty());

        assert_eq!(workspace.set_env("NO_PROXY", "127.0.0.1").refresh()["complete"], true);
        workspace.unset_env("NO_PROXY").set_env(variable, proxy(&format!("ada:{PASSWORD}@")));
        assert_eq!(workspace.refresh()["complete"], true);
        assert!(self.server.take_requests().iter().all(|request| request.header("proxy-authorization").is_none()));
    }
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_private_authority_is_trusted_only_through_ca_file() {
    let site = Site::start();
    let workspace = site.workspace("https");
    assert_eq!(workspace.refresh()["added"], 1);

    workspace.write("ca.pem", "not a certificate");
    assert!(workspace.run(&["refresh"]).expect_code(2).stderr.contains("caFile: the file holds no PEM certificate"));
    workspace.edit_config(|config| {
        config["datasources"]["slack"]["connector"].as_object_mut().unwrap().remove("caFile");
    });
    site.server.take_requests();
    let receipt: Value = workspace.failing_refresh();
    assert!(receipt.to_string().contains("certificate is not trusted"), "{receipt}");
    assert_eq!((&receipt["documents"], site.server.take_requests().len()), (&json!(1), 0));
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn the_usual_proxy_variables_are_honoured() {
    let (site, port) = (Site::start(), free_port());
    let config = site.folder.path().join("tinyproxy.conf");
    std::fs::write(&config, format!("Listen 127.0.0.1\nPort {port}\nTimeout 600\nBasicAuth ada {PASSWORD}\n")).unwrap();
    let _tinyproxy = Daemon::start(Command::new("tinyproxy").arg("-d").arg("-c").arg(config), port);
    site.assert_proxied("https", "HTTPS_PROXY", "http", port);
    site.assert_proxied("http", "http_proxy", "http", port);

    let port = free_port();
    let arguments = ["-i", "127.0.0.1", "-p", &port.to_string(), "-u", "ada", "-P", PASSWORD];
    let _microsocks = Daemon::start(Command::new("microsocks").args(arguments), port);
    site.assert_proxied("https", "ALL_PROXY", "socks5h", port);
}
