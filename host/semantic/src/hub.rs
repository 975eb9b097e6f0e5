//! Downloads from Hugging Face into the cache that its own clients use, so that a model is on the disk once.
//!
//! The hf-hub crate does not fit: it starts an interrupted download again from the first byte, and keeps a damaged one.

use std::{
    env,
    fs::{self, File},
    io::{self, Seek, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use autorag_model::config::path_variable;
use autorag_net::{client_builder, runtime};
use reqwest::{Client, Response, StatusCode, header};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{
    error::ModelError,
    model::REQUIRED_FILES,
    progress::{EmbedEvent, EmbedWatcher},
};

/// The commits of the default models. Hosts that share a cluster must have the same weights, whenever they download them.
const PINNED: [(&str, &str); 2] = [
    ("ibm-granite/granite-embedding-107m-multilingual", "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"),
    ("cross-encoder/mmarco-mMiniLMv2-L12-H384-v1", "1427fd652930e4ba29e8149678df786c240d8825"),
];

fn pinned(name: &str) -> Option<&'static str> {
    PINNED.iter().find(|(model, _)| *model == name).map(|(_, commit)| *commit)
}

/// The folder of a model that is in the cache, with each of the `optional` files that it has.
pub(super) fn cached(name: &str, optional: &[&str]) -> Option<PathBuf> {
    let repository = repository(name)?;
    let commit = pinned(name).map(str::to_owned).or_else(|| fs::read_to_string(repository.join("refs/main")).ok())?;
    let [folder, absent] = ["snapshots", ".no_exist"].map(|kind| repository.join(kind).join(commit.trim()));
    let is_whole = REQUIRED_FILES.iter().all(|file| folder.join(file).exists())
        && optional.iter().all(|file| folder.join(file).exists() || absent.join(file).exists());
    is_whole.then_some(folder)
}

/// Puts a model into the cache, unless it is there. A download that was cut off goes on where it stopped.
pub(super) fn fetch(name: &str, optional: &[&str], watch: EmbedWatcher<'_>) -> Result<(), ModelError> {
    if cached(name, optional).is_some() {
        return Ok(());
    }
    if variable("HF_HUB_OFFLINE").is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase())) {
        return Err(ModelError::new(format!("{name} is not downloaded, and HF_HUB_OFFLINE is set")));
    }
    let repository =
        repository(name).ok_or_else(|| ModelError::new("there is no home folder for models; set HF_HOME"))?;
    let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse::<u32>().ok()).unwrap_or(30);
    let patience = Duration::from_secs(seconds.max(1).into());
    let client = client_builder().connect_timeout(patience.min(Duration::from_secs(10))).read_timeout(patience);
    let hub = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
    let client = client.build().map_err(unreachable)?;
    runtime().block_on(Download { name, hub: hub.trim_end_matches('/'), client, repository, watch }.run(optional))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn repository(name: &str) -> Option<PathBuf> {
    let user_cache = || path_variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let home = || path_variable("HF_HOME").or_else(|| Some(user_cache()?.join("huggingface")));
    let cache = path_variable("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub")))?;
    Some(cache.join(format!("models--{}", name.replace('/', "--"))))
}

struct Download<'a> {
    name: &'a str,
    hub: &'a str,
    client: Client,
    repository: PathBuf,
    watch: EmbedWatcher<'a>,
}

impl Download<'_> {
    async fn run(&self, optional: &[&str]) -> Result<(), ModelError> {
        let name = self.name;
        let revision = pinned(name).unwrap_or("main");
        let listing = self.get(&format!("api/models/{name}/revision/{revision}?blobs=true"), 0).await?;
        let listing: Value = serde_json::from_slice(&listing.bytes().await.map_err(unreachable)?).unwrap_or_default();
        let commit =
            listing["sha"].as_str().filter(|sha| sha.len() >= 40 && sha.bytes().all(|c| c.is_ascii_hexdigit()));
        let commit = commit.filter(|commit| pinned(name).is_none_or(|pinned| pinned == *commit));
        let commit = commit.ok_or_else(|| ModelError::new("the answer is not a model hub's; check HF_ENDPOINT"))?;
        let entry = |file: &str| listing["siblings"].as_array()?.iter().find(|entry| entry["rfilename"] == file);
        if let Some(file) = REQUIRED_FILES.iter().find(|file| entry(file).is_none()) {
            return Err(ModelError::new(format!("{name} has no {file}; choose a model that has")));
        }
        for file in optional.iter().chain(&REQUIRED_FILES) {
            match entry(file) {
                Some(entry) => self.save(commit, file, entry["lfs"]["sha256"].as_str()).await?,
                None => write(&self.repository.join(".no_exist").join(commit).join(file), "").map_err(unwritable)?,
            }
        }
        if pinned(name).is_none() {
            write(&self.repository.join("refs/main"), commit).map_err(unwritable)?;
        }
        Ok(())
    }

    async fn save(&self, commit: &str, file: &str, sha256: Option<&str>) -> Result<(), ModelError> {
        let path = self.repository.join("snapshots").join(commit).join(file);
        if path.exists() {
            return Ok(());
        }
        let staged = path.with_added_extension("incomplete");
        make_parent(&path).map_err(unwritable)?;
        // Not opened for appending, since Windows could then not shorten it.
        let partial = File::options().create(true).read(true).write(true).truncate(false).open(&staged);
        let mut partial = partial.map_err(unwritable)?;
        // Another process may be at the same file.
        partial.lock().map_err(unwritable)?;
        if path.exists() {
            return Ok(());
        }
        let mut done = partial.metadata().map_err(unwritable)?.len();
        // One byte is asked for again, so that a file that lacks nothing is no special case.
        let mut answer = self.get(&format!("{}/resolve/{commit}/{file}", self.name), done.saturating_sub(1)).await?;
        done = if answer.status() == StatusCode::PARTIAL_CONTENT { done.saturating_sub(1) } else { 0 };
        partial.set_len(done).and_then(|()| partial.seek(io::SeekFrom::End(0))).map_err(unwritable)?;
        let total = answer.content_length().map(|rest| done + rest);
        while let Some(bytes) = answer.chunk().await.map_err(unreachable)? {
            partial.write_all(&bytes).map_err(unwritable)?;
            done += bytes.len() as u64;
            if !(self.watch)(EmbedEvent::Downloading { model: self.name, file, done, total }) {
                return Err(ModelError::new("its download was stopped; the next refresh goes on with it"));
            }
        }
        if let Some(expected) = sha256
            && digest(&mut partial).map_err(unwritable)? != expected
        {
            fs::remove_file(staged).map_err(unwritable)?;
            return Err(ModelError::new(format!("the download of {file} was damaged; refresh again")));
        }
        partial.sync_all().and_then(|()| autorag_platform::rename(staged, path)).map_err(unwritable)
    }

    async fn get(&self, path: &str, from: u64) -> Result<Response, ModelError> {
        let mut request = self.client.get(format!("{}/{path}", self.hub)).header(header::ACCEPT_ENCODING, "identity");
        if from > 0 {
            request = request.header(header::RANGE, format!("bytes={from}-"));
        }
        // reqwest drops the token at a redirect to another host.
        if let Some(token) = variable("HF_TOKEN") {
            request = request.bearer_auth(token);
        }
        let answer = request.send().await.map_err(unreachable)?;
        match answer.status().as_u16() {
            status @ (401 | 403 | 404) => Err(ModelError::new(format!(
                "the hub does not give out {} (HTTP {status}); check the name, and HF_TOKEN for a private model",
                self.name
            ))),
            _ => answer.error_for_status().map_err(unreachable),
        }
    }
}

fn digest(file: &mut File) -> io::Result<String> {
    let mut hash = Sha256::new();
    file.rewind()?;
    io::copy(file, &mut hash)?;
    Ok(format!("{:x}", hash.finalize()))
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    make_parent(path).and_then(|()| fs::write(path, text))
}

fn unreachable(error: reqwest::Error) -> ModelError {
    let advice = "the model could not be downloaded; refresh again when online, name a folder that holds it, or \
                  switch it off (\"semantic\": false, \"rerank\": false)";
    ModelError::new(advice).because(&error.without_url())
}

fn unwritable(error: io::Error) -> ModelError {
    ModelError::new(format!("the model cannot be saved ({}); free some space, or set HF_HOME", error.kind()))
}
