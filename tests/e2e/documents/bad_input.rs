//! Files that give no text.

use serde_json::json;

use super::{locations, refresh_counting, samples::*, unread, with_docs};
use crate::support::counts;

#[test]
fn each_is_counted_by_reason_found_by_name_and_not_tried_again_until_it_changes() {
    let workspace = with_docs();
    let cut_off = pdf(&["walnut", "lost"]);
    let files = [
        ("locked.pdf", encrypted_pdf(), "encrypted"),
        ("scanned.pdf", pdf(&[""]), "no-text"),
        ("hollow.txt", Vec::new(), "no-text"),
        ("stump.pdf", cut_off[..40].to_vec(), "damaged"),
        ("torn.docx", docx("walnut")[..60].to_vec(), "damaged"),
        ("photo.png", PNG.to_vec(), "needs-ocr"),
        ("letter.ps", b"%!PS (walnut) show".to_vec(), "unsupported"),
    ];
    files.iter().for_each(|(name, bytes, _)| workspace.write(&format!("docs/{name}"), bytes));
    workspace.write("docs/half.pdf", &cut_off[..cut_off.len() - 30]);
    workspace.write("docs/good.docx", docx("walnut"));

    let expected = ["1 unsupported", "2 no-text", "1 needs-ocr", "1 encrypted", "2 damaged", "1 partly damaged"];
    let receipt = workspace.refresh();
    assert_eq!(unread(&receipt), expected);
    assert_eq!([&receipt["ok"], &receipt["complete"], &receipt["skipped"]], [&json!(true), &json!(true), &json!(0)]);
    assert_eq!(locations(&workspace, "walnut"), ["good.docx", "half.pdf, page 1"]);
    for (name, _, reason) in &files {
        let stem = name.split('.').next().unwrap();
        assert_eq!(workspace.titles(stem), [*name]);
        assert!(workspace.titles(&format!("label:file/{reason}")).contains(&(*name).to_owned()), "{name}");
        assert!(!receipt.to_string().contains(name), "a diagnostic names no file");
    }

    files.iter().for_each(|(name, bytes, _)| workspace.write(&format!("docs/{name}"), bytes));
    for flags in [&[][..], &["--force"]] {
        let (receipt, runs) = refresh_counting(&workspace, flags);
        assert_eq!((unread(&receipt), runs), (expected.map(str::to_owned).to_vec(), 0));
    }
    workspace.write("docs/locked.pdf", pdf(&["opened"]));
    let (receipt, runs) = refresh_counting(&workspace, &[]);
    assert_eq!((unread(&receipt).len(), runs), (5, 1));
    assert_eq!(workspace.titles("opened"), ["locked.pdf"]);
}

#[test]
fn a_zip_that_expands_without_bound_costs_one_file() {
    let workspace = with_docs();
    workspace.write("docs/bomb.docx", repeating_docx(&" ".repeat(1 << 20), 3000));
    workspace.write("docs/good.docx", docx("walnut"));
    let receipt = workspace.refresh();
    assert_eq!((counts(&receipt), unread(&receipt)), ([2, 0, 0, 0], vec!["1 too-large".to_owned()]));
    assert_eq!((workspace.titles("walnut"), workspace.titles("bomb").len()), (vec!["good.docx".to_owned()], 1));
}

#[test]
fn a_file_over_a_limit_is_read_once_the_limit_is_raised() {
    let workspace = with_docs();
    let blank_lines = " ".repeat(99).repeat(11_000);
    workspace.write("docs/long.txt", format!("alder{blank_lines}willow"));
    workspace.write("docs/program.apk", [&docx("")[..], &vec![7; 1 << 20]].concat());
    workspace.write("docs/short.pdf", pdf(&["walnut"]));
    let refresh_within = |limits| {
        workspace.edit_config(|config| config["datasources"]["files"]["limits"] = limits);
        let (receipt, runs) = refresh_counting(&workspace, &[]);
        (unread(&receipt).join(", "), runs, workspace.titles("alder").len() + workspace.titles("willow").len())
    };
    assert_eq!(refresh_within(json!({"fileMb": 1})), ("1 unsupported, 1 too-large".to_owned(), 1, 0));
    std::fs::remove_file(workspace.path("docs/program.apk")).unwrap();
    assert_eq!(refresh_within(json!({"documentMb": 1})), ("1 partly too-large".to_owned(), 1, 1));
    assert_eq!(refresh_within(json!({})), (String::new(), 1, 2));
}

#[test]
fn a_cap_on_documents_holds_while_files_are_read_side_by_side() {
    let workspace = with_docs();
    (0..20).for_each(|number| workspace.write(&format!("docs/{number}.txt"), format!("note {number}")));
    workspace.edit_config(|config| config["datasources"]["files"]["connector"]["maxDocuments"] = json!(5));
    let receipt = workspace.refresh();
    assert_eq!((counts(&receipt), &receipt["skipped"]), ([5, 0, 0, 0], &json!(15)));
    workspace.set_datasources(json!({"files": {"connector": {"paths": ["docs"]}}}));
    assert_eq!(counts(&workspace.refresh()), [15, 0, 0, 5]);
}
