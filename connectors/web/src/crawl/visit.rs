//! Asks one address, and acts on its answer.

use autorag_sdk::{
    Error, ErrorKind, Result,
    http::{Request, Response},
};
use url::Url;

use super::{Crawl, MAX_RECORDS_FOR_OUTSIDE_LINKS};
use crate::{
    address,
    page::Page,
    record::{Record, Status},
    robots::Directives,
    sitemap::{self, Sitemap},
};

const ACCEPT: &str = "text/html, application/xhtml+xml, */*;q=0.8";

/// The headers of an answer that a later request can name as a condition.
const CONDITIONS: [(&str, &str); 2] = [("etag", "if-none-match"), ("last-modified", "if-modified-since")];

impl Crawl<'_> {
    pub(super) fn visit(&mut self, url: &Url) -> Result<()> {
        let record = self.records.get(url.as_str());
        self.asked.insert(url.to_string());
        let mut request = Request::get(url.as_str()).header("accept", ACCEPT);
        request.headers.extend(record.conditions.clone());
        let answer = request.send()?;
        let target = address::resolve(None, &answer.url).unwrap_or_else(|| url.clone());
        // The host refuses such a redirect in the same way, unless the other origin is in `urls` too.
        if target.origin() != url.origin() {
            return Err(Error::new(ErrorKind::Permission, format!("it redirects to {target}")).reason("redirects"));
        }
        let answer = if answer.status == 304 && !record.conditions.is_empty() { answer } else { answer.success()? };
        self.failures_in_a_row = 0;
        if *url == self.start {
            self.set_root(&target, &answer)?;
        }
        if target == *url && answer.status == 304 && record.status == Status::Pointer && !record.is_sitemap {
            // It no longer redirects, and the conditions were those of its target.
            self.settle(url, Status::Unknown, Vec::new())?;
            return self.visit(url);
        }
        if target == *url {
            return self.read(url, &answer);
        }

        let is_same_page =
            url.path().trim_end_matches('/') == target.path().trim_end_matches('/') && url.query() == target.query();
        if record.is_document() && !answer.moved_permanently && !is_same_page {
            return Err(Error::invalid_data(format!("it redirects to {target}")).reason("redirected"));
        }
        if record.is_sitemap && answer.status != 304 && sitemap::parse(&answer.body).is_none() {
            return Err(bad_sitemap());
        }
        self.meet(&target, record.depth, |it| it.is_sitemap |= record.is_sitemap)?;
        // A 304 answers a question about another address, so the queue has to ask the target itself.
        if answer.status != 304 && !self.bar(&target)? && self.asked.insert(target.to_string()) {
            self.read(&target, &answer)?;
        }
        let conditions = if answer.status == 304 { record.conditions.clone() } else { conditions(&answer) };
        self.settle(url, Status::Pointer, conditions)
    }

    /// Takes where the start leads as the root, unless that may be a login page, around which nothing is to be crawled.
    fn set_root(&mut self, target: &Url, answer: &Response) -> Result<()> {
        self.root = target.clone();
        let is_page =
            || !address::is_document(target) && !self.is_of_sitemap() && sitemap::parse(&answer.body).is_none();
        if !answer.moved_permanently && !self.is_in_start_folder(target) && is_page() {
            return Err(
                Error::new(ErrorKind::Permission, format!("it redirects to {target}")).reason("site-redirected")
            );
        }
        Ok(())
    }

    fn read(&mut self, url: &Url, answer: &Response) -> Result<()> {
        let record = self.records.get(url.as_str());
        let mut directives = Directives::default();
        answer.headers.iter().filter(|(name, _)| name == "x-robots-tag").for_each(|(_, list)| directives.add(list));
        // A header can go while the page stays the same, so a page that has one is fetched whole.
        let conditions = if directives == Directives::default() { conditions(answer) } else { Vec::new() };
        let left_out = |reason: &str| Status::LeftOut(reason.to_owned());
        if answer.status == 304 {
            return match directives.noindex && !record.is_sitemap {
                true => self.settle(url, left_out("noindex"), Vec::new()),
                false => self.settle(url, record.status, record.conditions),
            };
        }
        if record.is_sitemap || *url == self.root {
            // A feed that is given as the address is for the rss connector.
            match sitemap::parse(&answer.body).filter(|sitemap| record.is_sitemap || !sitemap.is_feed) {
                Some(sitemap) => {
                    self.follow_sitemap(url, &sitemap)?;
                    let conditions = self::conditions(answer);
                    return if sitemap.is_whole {
                        self.settle(url, Status::Pointer, conditions)
                    } else {
                        Err(bad_sitemap())
                    };
                }
                None if record.is_sitemap => return Err(bad_sitemap()),
                None => {}
            }
        }

        let crashed = || Error::invalid_data("reading it crashed").reason("unreadable");
        let page = self.run.guard(url.as_str(), || Page::read(url, answer, directives)).ok_or_else(crashed)?;
        let Some(page) = page else { return self.settle(url, left_out("not-a-document"), conditions) };
        for link in page.links.iter().filter(|_| !page.directives.nofollow) {
            let is_met = if self.is_inside(link) {
                !self.is_of_sitemap() || address::is_document(link)
            } else {
                link.origin() == url.origin() && self.records.all().len() < MAX_RECORDS_FOR_OUTSIDE_LINKS
            };
            if is_met {
                self.meet(link, record.depth + 1, |_| {})?;
            }
        }
        let original = self.original(url, &page, record.depth)?;
        let status = match (page.document, original) {
            _ if page.directives.noindex => left_out("noindex"),
            (_, Some(copy)) => copy,
            (None, _) if record.is_document() => return Err(Error::invalid_data("it is now empty").reason("no-text")),
            (None, _) => left_out("no-text"),
            (Some(document), _) => {
                self.run.put(document);
                Status::Document(page.hash)
            }
        };
        self.settle(url, status, conditions)
    }

    /// The status of a page for which another address stands, if one does.
    fn original(&mut self, url: &Url, page: &Page, depth: u32) -> Result<Option<Status>> {
        // A template that names the home page as every page's canonical address is a common mistake.
        let is_believed = |it: &&Url| *it != url && !self.is_home(it) && self.is_inside(it);
        if let Some(canonical) = page.canonical.as_ref().filter(is_believed) {
            self.meet(canonical, depth + 1, |_| {})?;
            let last = self.records.originals(canonical.as_str()).take_while(|it| *it != url.as_str()).last();
            let last = last.unwrap_or_default();
            let record = self.records.get(last);
            // One that is yet to be asked is trusted for now. If it gives no document, this page is read again.
            let is_waiting = record.status == Status::Unknown && record.failure.is_none();
            if record.is_document() || is_waiting && !self.asked.contains(last) {
                return Ok(Some(Status::Copy { of: canonical.to_string(), hash: None }));
            }
        }
        let twin = self.records.with_hash(&page.hash).filter(|twin| *twin != url.as_str());
        Ok(twin.map(|twin| Status::Copy { of: twin.clone(), hash: Some(page.hash.clone()) }))
    }

    fn follow_sitemap(&mut self, url: &Url, sitemap: &Sitemap) -> Result<()> {
        self.meet(url, u32::MAX, |record| record.is_sitemap = true)?;
        for (link, lastmod) in &sitemap.entries {
            let Some(listed) = address::resolve(Some(url), link).filter(|_| !link.is_empty()) else { continue };
            if sitemap.is_index && self.is_home(&listed) {
                continue;
            }
            self.meet(&listed, u32::from(!sitemap.is_index), |record| {
                record.is_sitemap |= sitemap.is_index;
                record.is_due |= record.lastmod != *lastmod;
                record.lastmod.clone_from(lastmod);
            })?;
        }
        Ok(())
    }

    fn settle(&mut self, url: &Url, status: Status, conditions: Vec<(String, String)>) -> Result<()> {
        let record = Record { status, conditions, is_due: false, failure: None, ..self.records.get(url.as_str()) };
        self.records.set(url.as_str(), record)
    }
}

fn bad_sitemap() -> Error {
    Error::invalid_data("it is not a whole sitemap").reason("bad-sitemap")
}

fn conditions(answer: &Response) -> Vec<(String, String)> {
    let condition = |(header, name): &(&str, &str)| Some(((*name).to_owned(), answer.header(header)?.to_owned()));
    CONDITIONS.iter().filter_map(condition).collect()
}
