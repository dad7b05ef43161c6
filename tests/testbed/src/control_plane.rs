//! etcd, kube-apiserver and kube-controller-manager on loopback.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::api::{ADMIN_TOKEN, Api};
use crate::process::{Process, free_port, run, tool};
use crate::wait::wait_until;

const CONTROLLERS: &str = "cronjob,job,ttl-after-finished,garbagecollector,podgc,resourcequota,namespace";

pub struct ControlPlane {
    pub api: Api,
    pub controllers: Option<Process>,
    pub api_server: Option<Process>,
    pub etcd: Option<Process>,
    pub api_port: u16,
    etcd_urls: [String; 2],
    etcd_data: PathBuf,
    folder: TempDir,
}

impl ControlPlane {
    pub fn start() -> Self {
        // Starting is the one part that needs much CPU, and at once it would slow the runs of other tests.
        static STARTING: Mutex<()> = Mutex::new(());
        let _one_at_a_time = STARTING.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let mut plane = Self::without_controllers(None);
        plane.start_controllers();
        plane
    }

    /// etcd's data is temporary unless a folder is given.
    pub fn without_controllers(etcd_data: Option<&Path>) -> Self {
        let folder = tempfile::Builder::new().prefix("cronjob-exporter-").tempdir().unwrap();
        fs::write(folder.path().join("tokens.csv"), format!("{ADMIN_TOKEN},admin,admin,system:masters\n")).unwrap();
        let key = rcgen::KeyPair::generate().unwrap();
        fs::write(folder.path().join("accounts.key"), key.serialize_pem()).unwrap();
        fs::write(folder.path().join("accounts.pub"), key.public_key_pem()).unwrap();
        let api_port = free_port();
        let mut plane = Self {
            api: Api::new(format!("https://127.0.0.1:{api_port}")),
            controllers: None,
            api_server: None,
            etcd: None,
            api_port,
            etcd_urls: [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port())),
            etcd_data: etcd_data.map_or_else(|| folder.path().join("etcd"), Into::into),
            folder,
        };
        plane.start_etcd();
        plane.start_api_server();
        plane
    }

    /// A path in a folder that lasts as long as the control plane.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn start_etcd(&mut self) {
        let [clients, peers] = &self.etcd_urls;
        let mut command = tool("etcd");
        command.arg("--data-dir").arg(&self.etcd_data).args(["--unsafe-no-fsync", "--quota-backend-bytes=8000000000"]);
        command.args([
            "--listen-client-urls",
            clients,
            "--advertise-client-urls",
            clients,
            "--listen-peer-urls",
            peers,
        ]);
        self.etcd = Some(Process::start(command.args(self.membership()), &self.file("etcd.log")));
        wait_until("etcd", 120, || crate::http::get_text(&format!("{clients}/health")).is_some());
    }

    fn membership(&self) -> [String; 2] {
        let peers = &self.etcd_urls[1];
        [format!("--initial-advertise-peer-urls={peers}"), format!("--initial-cluster=default={peers}")]
    }

    pub fn start_api_server(&mut self) {
        self.api_server = Some(self.launch_api_server(self.api_port, self.etcd_port(), &[]));
        self.wait_until_ready();
    }

    pub fn etcd_port(&self) -> u16 {
        self.etcd_urls[0].rsplit(':').next().unwrap().parse().unwrap()
    }

    /// One more, with the same certificate. Returns its port too.
    pub fn another_api_server(&self, etcd_port: u16, arguments: &[&str]) -> (Process, u16) {
        let port = free_port();
        let server = self.launch_api_server(port, etcd_port, arguments);
        let api = Api::new(format!("https://127.0.0.1:{port}"));
        wait_until("another API server", 180, || api.try_get("/readyz").is_some());
        (server, port)
    }

    fn launch_api_server(&self, port: u16, etcd_port: u16, arguments: &[&str]) -> Process {
        let mut command = tool("kube-apiserver");
        command.current_dir(self.folder.path()).args([
            &format!("--etcd-servers=http://127.0.0.1:{etcd_port}"),
            &format!("--secure-port={port}"),
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--cert-dir=certs",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-key-file=accounts.pub",
            "--service-account-signing-key-file=accounts.key",
            "--service-account-issuer=https://127.0.0.1",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--disable-admission-plugins=ServiceAccount",
            "--kubelet-preferred-address-types=InternalIP",
        ]);
        Process::start(command.args(arguments), &self.file("api-server.log"))
    }

    pub fn wait_until_ready(&self) {
        wait_until("the API server", 180, || {
            self.api.try_get("/readyz").and(self.api.try_get("/api/v1/namespaces/default")).is_some()
        });
    }

    pub fn start_controllers(&mut self) {
        let log = self.file(&format!("controllers-{}.log", fastrand::u32(..)));
        let mut command = tool("kube-controller-manager");
        command.env("TZ", "UTC").arg("--kubeconfig").arg(self.admin_kubeconfig());
        command.args([
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=200",
            "--kube-api-burst=400",
            "--controllers",
            CONTROLLERS,
        ]);
        let controllers = self.controllers.insert(Process::start(&mut command, &log));
        wait_until("the controllers", 120, || controllers.log().to_lowercase().contains("starting cronjob controller"));
    }

    pub fn back_up_etcd(&self) {
        run(tool("etcdctl").args(["--endpoints", &self.etcd_urls[0], "snapshot", "save"]).arg(self.file("backup")), "");
    }

    /// Restarts everything, as a restore must.
    pub fn restore_etcd(&mut self) {
        (self.controllers, self.api_server, self.etcd) = (None, None, None);
        fs::remove_dir_all(&self.etcd_data).unwrap();
        let mut restore = tool("etcdctl");
        run(
            restore
                .args(["snapshot", "restore"])
                .arg(self.file("backup"))
                .arg("--data-dir")
                .arg(&self.etcd_data)
                .args(self.membership()),
            "",
        );
        self.start_etcd();
        self.start_api_server();
        self.start_controllers();
    }

    pub fn admin_kubeconfig(&self) -> PathBuf {
        self.admin_kubeconfig_for(&self.api.url)
    }

    pub fn admin_kubeconfig_for(&self, url: &str) -> PathBuf {
        self.kubeconfig(url, json!({ "token": ADMIN_TOKEN }))
    }

    pub fn account_kubeconfig(&self, namespace: &str, account: &str) -> PathBuf {
        self.kubeconfig(&self.api.url, json!({ "token": self.api.token(namespace, account) }))
    }

    pub fn kubeconfig(&self, url: &str, user: Value) -> PathBuf {
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "testbed",
            "clusters": [{ "name": "testbed", "cluster": { "server": url, "certificate-authority": self.file("certs/apiserver.crt") } }],
            "users": [{ "name": "testbed", "user": user }],
            "contexts": [{ "name": "testbed", "context": { "cluster": "testbed", "user": "testbed" } }],
        });
        let path = self.file(&format!("kubeconfig-{}", fastrand::u32(..)));
        fs::write(&path, config.to_string()).unwrap();
        path
    }

    /// kubectl or helm, pointed at this control plane.
    pub fn client(&self, name: &str) -> Command {
        let mut command = tool(name);
        command.env("KUBECONFIG", self.admin_kubeconfig()).env("HOME", self.folder.path());
        command
    }
}
