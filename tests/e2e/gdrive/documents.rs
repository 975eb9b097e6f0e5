//! Files of both backends go through the host's extractors.

use super::*;
use crate::support::{Answer, Server, corpus};

const WORKBOOK: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

fn sample(path: &str) -> Vec<u8> {
    std::fs::read(corpus("documents").join(path)).unwrap()
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn a_pdf_and_every_sheet_are_read_and_a_video_is_found_by_name() {
    let file = |id: &str, name: &str, media_type: &str| json!({"id": id, "name": name, "mimeType": media_type});
    let files = [
        file("pdf", "poem", "application/pdf"),
        file("sheet", "Numbers", "application/vnd.google-apps.spreadsheet"),
        file("video", "wedding.mp4", "video/mp4"),
        file("huge", "Archive", "application/vnd.google-apps.document"),
    ];
    let drive = Server::start(move |request| match request.target.split('?').next().unwrap() {
        "/files" => Answer::json(&json!({"files": files})),
        "/files/pdf" => Answer::new(200, sample("pdf/crazyones-pdfa.pdf")),
        "/files/sheet/export" if request.target.ends_with(&WORKBOOK[12..]) => {
            Answer::new(200, sample("xlsx/testEXCEL.strict.xlsx"))
        }
        "/files/huge/export" => Answer::new(403, r#"{"error": {"errors": [{"reason": "exportSizeLimitExceeded"}]}}"#),
        _ => Answer::new(404, "{}"),
    });
    let mut workspace = workspace(json!({"baseUrl": drive.url("")}));
    let receipt = workspace.set_env("GDRIVE_ACCESS_TOKEN", "a-token").refresh();
    assert_eq!((&receipt["added"], &receipt["skipped"], &receipt["complete"]), (&json!(3), &json!(1), &json!(true)));
    assert!(receipt["diagnostics"].to_string().contains("10 MB"), "{receipt:#}");
    assert_eq!(workspace.hit("misfits")["location"]["page"], 1);
    assert_eq!(workspace.hit("yellow")["location"]["sheet"], "Sheet Number 2");
    assert_eq!(workspace.titles("wedding"), ["wedding.mp4"]);
    assert!(drive.take_requests().iter().all(|request| !request.target.contains("video")));
}

#[test]
#[ignore = "needs AUTORAG_CORPUS and AUTORAG_TOOLS"]
fn rclone_hands_over_documents_and_a_locked_one_is_found_by_name() {
    let workspace = workspace(json!({"backend": "rclone", "remote": "drive", "binaryPath": tool("rclone/bin/rclone")}));
    workspace.write("drive/poem.pdf", sample("pdf/crazyones-pdfa.pdf"));
    workspace.write("drive/payroll.pdf", sample("pdf/libreoffice-writer-password.pdf"));
    // 회의록, in CP949.
    workspace.write("drive/minutes.txt", b"\xC8\xB8\xC0\xC7\xB7\xCF ".repeat(20));
    let receipt = workspace.refresh();
    assert_eq!((&receipt["added"], &receipt["skipped"]), (&json!(3), &json!(0)));
    for (query, id) in [("misfits", "poem.pdf"), ("payroll", "payroll.pdf"), ("회의록", "minutes.txt")] {
        assert_eq!(workspace.hit(query)["documentId"], id);
    }
    assert_eq!(counts(&workspace.refresh()), [0, 0, 0, 3]);
}
