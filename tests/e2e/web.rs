//! The `web` connector against nginx, whose access log tells what was asked.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::support::{Daemon, Workspace, assert_fails, corpus, counts, free_port, passes, repository, send, whole};

const LOCATIONS: &str = r#"
    location = /robots.txt { if (-f $document_root/down) { return 503; } }
    location = /old.html { return 301 /docs/roof.html; }
    location = /away.html { return 302 http://localhost:$server_port/; }
    location = /docs/korean.html { charset euc-kr; }
    location = /docs/draft.html { add_header X-Robots-Tag noindex; }
    location = /calendar { default_type text/html; return 200 '<a href="?month=${arg_month}1">After $arg_month</a>'; }
"#;

struct Site {
    workspace: Workspace,
    origin: String,
    _nginx: Daemon,
}

impl Site {
    fn start() -> Self {
        let (workspace, port) = (Workspace::empty(), free_port());
        let temporary =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path temp;")).concat();
        workspace.write(
            "nginx.conf",
            format!(
                "daemon off; master_process off; pid nginx.pid; events {{}} http {{ {temporary} \
                 include /etc/nginx/mime.types; log_format brief '$status $request_uri'; access_log access.log brief; \
                 gzip on; server {{ listen 127.0.0.1:{port}; root site; {LOCATIONS} }} }}"
            ),
        );
        let mut nginx = Command::new("/usr/sbin/nginx");
        let _nginx =
            Daemon::start(nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(workspace.path("")), port);
        Self { workspace, origin: format!("http://127.0.0.1:{port}"), _nginx }
    }

    fn page(&self, path: &str, title: &str, body: &str) {
        let html = format!("<title>{title}</title><nav><a href=/>Signpost</a></nav><main>{body}</main>");
        self.workspace.write(&format!("site/{path}"), html);
    }

    fn crawl(&self, path: &str, reconciles: bool) {
        let mut entry = json!({"connector": {"urls": [format!("{}{path}", self.origin)]}, "limits": {"retries": 0}});
        if reconciles {
            entry["reconcileIntervalMs"] = json!(1);
        }
        self.workspace.set_datasources(json!({"web": entry}));
    }

    /// The lines of the access log since the last call.
    fn requests(&self) -> Vec<String> {
        // nginx logs after it has answered, and answers this only after that.
        send(&self.origin, "GET", "/end", &[], b"");
        let log = self.workspace.read("access.log");
        self.workspace.write("access.log", "");
        log.lines().filter(|line| !line.ends_with("/end")).map(str::to_owned).collect()
    }
}

fn said(receipt: &Value, words: &str) -> bool {
    receipt["diagnostics"].to_string().contains(words)
}

#[test]
#[ignore = "needs nginx and AUTORAG_CORPUS"]
fn a_site_is_crawled_then_only_revalidated_and_a_reconcile_finds_the_rest() {
    let site = Site::start();
    let workspace = &site.workspace;
    let links = "docs docs/roof.html#tiles docs/roof.html?utm_source=home old.html away.html docs/korean.html \
                 docs/draft.html docs/print.html docs/pond.html docs/shed.html private/pay.html paper.pdf index.html";
    site.page(
        "index.html",
        "Home",
        &links.split(' ').map(|link| format!("<a href={link}>Go</a> ")).collect::<String>(),
    );
    for name in ["index", "roof", "draft", "pond", "shed"] {
        site.page(&format!("docs/{name}.html"), name, &format!("All about the {name}"));
    }
    site.page("docs/print.html", "print", "<link rel=canonical href=roof.html>The roof on paper");
    site.page("private/pay.html", "pay", "Salaries");
    workspace.write("site/docs/korean.html", b"<title>korean</title>\xC1\xF6\xBA\xD8");
    workspace.write("site/robots.txt", "User-agent: *\nDisallow: /private/\n");
    fs::copy(corpus("documents/pdf/crazyones-pdfa.pdf"), workspace.path("site/paper.pdf")).unwrap();
    site.crawl("/", false);

    let receipt = whole(workspace.refresh());
    assert_eq!(counts(&receipt), [7, 0, 0, 0], "{:?}", workspace.all_titles());
    assert!(said(&receipt, "robots.txt forbids") && said(&receipt, "ask not to be indexed"), "{receipt:#}");
    assert_eq!(workspace.hit("roof")["url"], format!("{}/docs/roof.html", site.origin));
    assert_eq!((workspace.titles("지붕"), workspace.titles("Signpost")), (vec!["korean".to_owned()], vec![]));
    assert_eq!(workspace.hit("misfits")["url"], format!("{}/paper.pdf", site.origin));
    let first = site.requests();
    assert!(first.len() == 15 && !first.concat().contains("private"), "{first:#?}");

    // An address that gave no page is asked once more.
    whole(workspace.refresh());
    assert_eq!(site.requests(), ["200 /robots.txt", "304 /", "302 /away.html"]);
    assert_eq!(counts(&whole(workspace.refresh())), [0, 0, 0, 7]);
    assert_eq!(site.requests(), ["200 /robots.txt", "304 /"]);

    site.page("docs/roof.html", "roof", "It leaks, so see the <a href=gutter.html>drain</a>");
    site.page("docs/gutter.html", "gutter", "Zinc");
    site.page("docs/shed.html", "shed", "<meta name=robots content=noindex>");
    fs::remove_file(workspace.path("site/docs/pond.html")).unwrap();
    workspace.write("site/down", "");
    site.crawl("/", true);
    assert_fails(workspace, "datasource-unavailable", "nothing was crawled or deleted");
    assert_eq!(site.requests(), ["503 /robots.txt"]);
    fs::remove_file(workspace.path("site/down")).unwrap();
    assert_eq!(counts(&whole(workspace.refresh())), [1, 1, 2, 4]);
    let mut bodies = site.requests();
    bodies.retain(|line| line.starts_with("200") && !line.contains("roof"));
    assert_eq!(
        bodies,
        ["robots.txt", "docs/draft.html", "docs/shed.html", "docs/gutter.html"].map(|it| format!("200 /{it}"))
    );

    // A deployment that forbids everything is more likely a mistake than not.
    workspace.write("site/robots.txt", "User-agent: *\nDisallow: /\n");
    assert_fails(workspace, "datasource-unavailable", "refresh --force");
    assert_eq!(site.requests(), ["200 /robots.txt"]);
}

#[test]
#[ignore = "needs nginx"]
fn a_sitemap_index_costs_two_requests_until_a_lastmod_changes() {
    let site = Site::start();
    let publish = |date: &str| {
        let entry = |tag: &str, path: &str, date: &str| {
            format!("<{tag}><loc>{}/{path}</loc><lastmod>{date}</lastmod></{tag}>", site.origin)
        };
        let pages =
            (0..30).map(|page| entry("url", &format!("{page}.html"), if page == 7 { date } else { "2026-01-01" }));
        site.workspace.write("site/pages.xml", format!("<urlset>{}</urlset>", pages.collect::<String>()));
        passes(Command::new("gzip").arg("-f").arg(site.workspace.path("site/pages.xml")));
        let index = format!("<sitemapindex>{}</sitemapindex>", entry("sitemap", "pages.xml.gz", date));
        site.workspace.write("site/sitemap.xml", index);
    };
    (0..30).for_each(|page| site.page(&format!("{page}.html"), "Page", &format!("Number {page}")));
    publish("2026-01-01");
    site.crawl("/sitemap.xml", false);
    assert_eq!((counts(&whole(site.workspace.refresh())), site.requests().len()), ([30, 0, 0, 0], 33));
    whole(site.workspace.refresh());
    assert_eq!(site.requests(), ["404 /robots.txt", "304 /sitemap.xml"]);

    site.page("7.html", "Page", "Number seven, edited");
    publish("2026-03-02T10:15:00+09:00");
    assert_eq!(counts(&whole(site.workspace.refresh())), [0, 1, 0, 29]);
    assert_eq!(site.requests(), ["404 /robots.txt", "200 /sitemap.xml", "200 /pages.xml.gz", "200 /7.html"]);
}

#[test]
#[ignore = "needs nginx"]
fn an_endless_calendar_ends_at_the_limit_and_is_counted() {
    let site = Site::start();
    site.crawl("/calendar", false);
    for requests in [52, 2] {
        let receipt = site.workspace.refresh();
        assert!(receipt["complete"] == false && said(&receipt, "connector.maxDepth"), "{receipt:#}");
        assert_eq!((&receipt["documents"], site.requests().len()), (&json!(51), requests));
    }
}

#[test]
#[ignore = "needs nginx"]
fn add_and_init_tell_a_site_from_a_feed() {
    let site = Site::start();
    let feed = fs::read(repository("connectors/rss/fixtures/before/town.xml")).unwrap();
    site.workspace.write("site/news/index.html", &feed);
    site.workspace.write("site/index.xml", &feed);
    site.workspace.write("site/map.xml", "<urlset/>");
    site.page("docs/index.html", "Docs", "Read");
    for (command, path, skill) in [
        ("add", "/docs", "web"),
        ("add", "/map.xml", "web"),
        ("add", "/news/", "rss"),
        ("add", "/index.xml", "rss"),
        ("add --no-check", "", "web"),
        ("add --no-check", "/docs/", "web"),
        ("add --no-check", "/sitemap_index.xml.gz", "web"),
        ("add --no-check", "/index.xml", "rss"),
        ("add --no-check", "/blog/feed/", "rss"),
        ("add --no-check", "/?feed=rss2", "rss"),
        ("init", "/news/", "rss"),
        ("init", "/docs", "web"),
    ] {
        let (workspace, url) = (Workspace::empty(), format!("{}{path}", site.origin));
        workspace.json(&Vec::from_iter(command.split(' ').chain([url.as_str()])));
        let config: Value = serde_json::from_str(&workspace.read("config.json")).unwrap();
        assert_eq!(Vec::from_iter(config["datasources"].as_object().unwrap().keys()), [skill], "{command} {path}");
        assert_eq!(site.requests().is_empty(), command.ends_with("--no-check"), "{command} {path}");
        assert!(workspace.run(&["add", &url]).expect_code(2).stderr.contains("already added"));
    }

    let (workspace, url) = (Workspace::empty(), format!("{}/news/", site.origin));
    workspace.json(&["init", &url]);
    site.page("news/index.html", "Sign in", "Please");
    assert_eq!(workspace.json(&["init", "--force", &url])["sources"][0]["skill"], "rss");
}
