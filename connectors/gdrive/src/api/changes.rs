//! Reads the change logs, and looks up the files that need a recheck.

use std::collections::HashSet;

use autorag_sdk::{Error, Result};

use super::{
    Crawl,
    ledger::{RECHECKS, TOKENS},
    model::{Change, ChangePage, File},
    requests::{self, IN_FLIGHT},
};

const DOUBTS_AT_ONCE: usize = 200;

impl Crawl<'_> {
    /// Reads each log to its end. If Drive refuses a token, that refusal is the answer.
    pub(super) fn read_changes(&mut self) -> Result<Option<Error>> {
        for drive in self.account.logs() {
            let key = drive.unwrap_or_default();
            let Some(mut token) = TOKENS.get(key)? else { continue };
            loop {
                let response = autorag_google::send(&self.requests.changes(drive, &token))?;
                if matches!(response.status, 400 | 404 | 410) {
                    return Ok(autorag_google::success(response).err());
                }
                let page: ChangePage = autorag_google::parse(response)?;
                let is_last = page.next_page_token.is_none();
                let next = page.next_page_token.filter(|next| *next != token).or(page.new_start_page_token);
                token = next.ok_or_else(|| Error::invalid_data("the changes lead nowhere").reason("not-google"))?;
                self.apply(page.changes)?;
                TOKENS.set(key, &token)?;
                self.checkpoint()?;
                if is_last {
                    break;
                }
            }
        }
        Ok(None)
    }

    fn apply(&mut self, changes: Vec<Change>) -> Result<()> {
        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        for change in changes.into_iter().rev() {
            let Some(id) = change.file_id.filter(|id| seen.insert(id.clone())) else { continue };
            match File::of(&change.file).filter(|_| !change.removed) {
                Some(file) => files.push(file),
                None if change.removed && !self.knows(&id)? => {}
                None if change.removed && self.account.drives.is_empty() => self.remove(&id)?,
                // A file that moves between drives is removed from one log, which may be read after the other.
                None => {
                    self.tried.remove(&id);
                    RECHECKS.set(&id, &())?;
                }
            }
        }
        self.visit(files)
    }

    /// Looks up each file that needs a recheck, and returns whether there were any. Failures stay queued for the next
    /// sync.
    pub(super) fn recheck_files(&mut self) -> Result<bool> {
        let doubts: Vec<String> = RECHECKS.ids().into_iter().filter(|id| self.tried.insert(id.clone())).collect();
        for batch in doubts.chunks(DOUBTS_AT_ONCE) {
            let (requests, mut files) = (self.requests, Vec::new());
            let responses = autorag_google::send_all(batch.iter().map(|id| requests.file(id)), IN_FLIGHT);
            for (id, response) in batch.iter().zip(responses) {
                match response.and_then(requests::found) {
                    Ok(Some(file)) if file.drive_id.is_none() || self.account.all_drives => files.push(file),
                    Ok(_) => self.remove(id)?,
                    Err(error) => self.fail(id, None, error)?,
                }
            }
            self.visit(files)?;
            self.checkpoint()?;
        }
        Ok(!doubts.is_empty())
    }
}
