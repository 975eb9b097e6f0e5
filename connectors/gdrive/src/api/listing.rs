//! Lists whole drives and single folders.

use autorag_sdk::{
    Error, Result,
    http::{Request, Response},
    report,
};

use super::{
    Crawl,
    ledger::{LISTINGS, Listing},
    model::{FOLDER_TYPE, File, FilePage},
    requests::{IN_FLIGHT, all_pages, in_folder, with_resource_key},
};

impl Crawl<'_> {
    /// Finishes the open listings and any that they lead to, unless the host wants a pause. Returns whether it read any.
    pub(super) fn read_listings(&mut self) -> Result<bool> {
        let limit = self.config.max_pages.map_or(u64::MAX, u64::from);
        let mut has_read = false;
        loop {
            let mut open = Vec::new();
            for id in LISTINGS.ids().into_iter().filter(|id| self.pages.get(id).is_none_or(|pages| *pages < limit)) {
                open.extend(LISTINGS.get(&id)?.map(|listing| (id, listing)));
            }
            if open.is_empty() {
                return Ok(has_read);
            }
            for batch in open.chunks(IN_FLIGHT) {
                if self.run.should_pause() {
                    self.is_paused = true;
                    return Ok(has_read);
                }
                has_read = true;
                let requests: Vec<Request> = batch.iter().map(|(_, listing)| self.page_request(listing)).collect();
                for ((id, listing), response) in batch.iter().zip(autorag_google::send_all(requests, IN_FLIGHT)) {
                    self.read_page(id, listing, response?)?;
                    self.checkpoint()?;
                }
            }
        }
    }

    fn page_request(&self, listing: &Listing) -> Request {
        let condition = listing.folder.as_deref().map(in_folder);
        let request = self.requests.files(listing.drive.as_deref(), condition.as_deref(), listing.page.as_ref());
        with_resource_key(request, listing.folder.as_deref().unwrap_or_default())
    }

    fn read_page(&mut self, id: &str, listing: &Listing, response: Response) -> Result<()> {
        let is_first_here = !self.pages.contains_key(id);
        let pages = self.pages.entry(id.to_owned()).or_default();
        let (drive, folder) = (listing.drive.clone(), listing.folder.clone());
        // A page's token lasts some hours, so one from an earlier refresh may have run out.
        if response.status == 400 && listing.page.is_some() && is_first_here {
            return LISTINGS.set(id, &Listing { drive, folder, page: None });
        }
        let is_first_page_here = *pages == 0;
        *pages += 1;
        let is_refused_token = response.status == 400 && listing.page.is_some();
        let page: FilePage = match autorag_google::parse(response) {
            Ok(page) => page,
            Err(error) if is_refused_token && drive.is_none() && folder.is_none() => {
                return Err(error.reason("refused-cursor"));
            }
            Err(error) if error.stops_the_sync() || (drive.is_none() && folder.is_none()) => return Err(error),
            Err(error) => {
                report::log(format_args!("{id} cannot be listed: {error}"));
                FilePage { files: Vec::new(), next_page_token: None, incomplete_search: true }
            }
        };
        if page.next_page_token.is_some() && page.next_page_token == listing.page {
            return Err(Error::invalid_data("the next page's token is this page's own").reason("not-google"));
        }
        if is_first_page_here && folder.is_none() && (page.next_page_token.is_some() || listing.page.is_some()) {
            self.describe_folders(drive.as_deref())?;
        }
        let mut files: Vec<File> = page.files.iter().filter_map(File::of).collect();
        self.cursor.has_gaps |= page.incomplete_search || files.len() < page.files.len();
        if drive.is_none() && folder.is_none() {
            // Each shared drive has a listing of its own.
            files.retain(|file| file.drive_id.as_ref().is_none_or(|id| !self.account.drives.contains_key(id)));
        }
        self.lists_everything = folder.is_none();
        self.visit(files)?;
        self.lists_everything = false;
        match page.next_page_token {
            Some(page) => LISTINGS.set(id, &Listing { drive, folder, page: Some(page) }),
            None => {
                LISTINGS.remove(id);
                Ok(())
            }
        }
    }

    /// A file can be listed pages before its folder. Reading the folders first spares a request for each of them.
    fn describe_folders(&mut self, drive: Option<&str>) -> Result<()> {
        let (requests, condition) = (self.requests, format!("mimeType = '{FOLDER_TYPE}'"));
        let folders = all_pages(|token| {
            let page: FilePage = autorag_google::json(&requests.files(drive, Some(&condition), token))?;
            Ok((page.files.iter().filter_map(File::of).filter(File::is_folder).collect(), page.next_page_token))
        });
        folders?.into_iter().for_each(|folder| self.describe(folder));
        Ok(())
    }
}
