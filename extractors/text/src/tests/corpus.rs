use std::{fs, path::PathBuf};

use super::read;

fn files(folder: &str, count: usize) -> Vec<(String, String)> {
    let corpus = PathBuf::from(std::env::var_os("AUTORAG_CORPUS").expect("set AUTORAG_CORPUS to the public corpus"));
    let entries = fs::read_dir(corpus.join("documents").join(folder)).unwrap().map(Result::unwrap);
    let file =
        |entry: fs::DirEntry| (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap());
    let files: Vec<_> = entries.map(file).collect();
    assert_eq!(files.len(), count);
    files
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn each_page_yields_the_words_between_its_tags() {
    for (name, page) in files("html", 9) {
        let extraction = read(&name, page.as_str());
        assert_eq!(extraction.title().is_some(), page.contains("<title>"), "{name}");
        let text = extraction.text();
        let body = page.split_once("<body").map_or(page.as_str(), |(_, body)| body);
        let runs = body.split('<').filter_map(|piece| Some(piece.split_once('>')?.1));
        let mut words = runs.flat_map(str::split_whitespace).filter(|word| word.chars().all(char::is_alphanumeric));
        assert_eq!(words.find(|word| !text.contains(word)), None, "{name}");
        assert!(!text.contains("</p>"), "{name}");
    }
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn each_post_is_kept_whole_and_has_its_title() {
    for (name, post) in files("md", 4) {
        let extraction = read(&name, post.as_str());
        assert_eq!(extraction.text(), post.trim_end(), "{name}");
        assert!(extraction.title().is_some(), "{name}");
    }
}
