//! Tar and gzip.

use autorag_outlook::testing::Sample;
use flate2::{Compression, write::GzEncoder};

use super::*;

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).and_then(|()| encoder.finish()).unwrap()
}

fn tar(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, path, &content[..]).unwrap();
    }
    builder.into_inner().unwrap()
}

#[test]
fn a_tar_gives_what_it_would_unpacked() {
    let members = [
        ("Takeout/Mail/All mail.mbox", mbox([with_header("X-Gmail-Labels: Work/Acme", "a"), message("copy")]).into()),
        ("mira/Maildir/cur/1.x:2,S", message("copy").into()),
        ("mira/Maildir/cur/2.x:2,T", message("deleted").into()),
        ("mira/Maildir/.Work.Acme/cur/3.x:2,", gzip(message("b"))),
        ("mira/Maildir/.Trash/cur/4.x:2,", message("trash").into()),
        ("lists/2026-March.txt.gz", gzip(mbox_of(&["c", "d"]))),
        ("saved/e.eml.gz", gzip(message("e"))),
        ("saved/f.msg", Sample::mail("f", "text").msg()),
        ("saved/._f.msg", vec![0; 40]),
        ("saved/photo.jpg", vec![0xFF; 9000]),
    ];
    let unpacked = Disk::new();
    members.iter().for_each(|(path, content)| _ = unpacked.write(path, content));
    let placed = |host: &Host<MailExport>| -> BTreeMap<_, _> {
        host.documents().into_iter().map(|it| (it.id, (it.title, it.placement.scopes))).collect()
    };
    let expected = placed(&unpacked.indexed());
    assert_eq!(expected.len(), 7);
    let padded = [gzip(tar(&members)), vec![0; 700]].concat();
    for (name, archive) in [("backup.tar", tar(&members)), ("backup.tgz", padded), ("backup", gzip(tar(&members)))] {
        let disk = Disk::new();
        let mut host = disk.write(name, archive).host();
        let receipt = host.refresh();
        assert_eq!((counts(&receipt.ignored), receipt.complete()), (vec![("deleted", 1), ("trash", 1)], true));
        assert_eq!(placed(&host), expected, "{name}");
        assert_eq!(host.refresh().bytes_read, 0);
    }
}

#[test]
fn a_gzipped_mbox_may_have_several_members_and_goes_on_after_a_crash() {
    let (disk, messages) = (Disk::new(), bulky_messages());
    disk.write("old.mbox.gz", [gzip(mbox(&messages[..30])), gzip(mbox(&messages[30..]))].concat());
    let mut host = disk.host();
    assert!(host.crash_after_checkpoint(2).is_none());
    let receipt = host.refresh();
    assert!(receipt.complete() && (1..100).contains(&receipt.delivered), "{receipt:?}");
    assert_eq!((host.documents().len(), scopes(&host, "n99")), (100, vec!["mailboxes/mail/old".to_owned()]));
    disk.write("old.mbox.gz", gzip(mbox(&messages[1..])));
    let receipt = host.refresh();
    assert_eq!((changes(&receipt), receipt.delivered), ((0, 0, 1), 0));
}

#[test]
fn an_archive_that_is_cut_off_gives_its_start_and_deletes_nothing() {
    let members =
        [("a.eml", message("a").into()), ("noise", (0..90_000).flat_map(|it: u32| it.to_le_bytes()).collect())];
    let whole = tar(&[&members[..], &[("b.eml", message("b").into())]].concat());
    for archive in [gzip(&whole), whole] {
        let disk = Disk::new();
        let mut host = disk.write("x.tgz", &archive).write("c.eml", message("c")).indexed();
        disk.write("x.tgz", &archive[..archive.len() / 2]);
        let mut fresh = disk.host();
        for receipt in [host.refresh(), host.refresh(), fresh.refresh()] {
            assert_eq!((counts(&receipt.unread), failures(&receipt)), (vec![("bad-archive", 1)], vec![]));
        }
        assert_eq!([titles(&host).concat(), titles(&fresh).concat()], ["abc", "ac"]);
    }
}

#[test]
fn what_is_not_read_in_an_archive_is_counted() {
    let disk = Disk::new();
    let inner = tar(&[("a.eml", message("a").into())]);
    disk.write("x.tar", tar(&[("in.tar", inner), ("a.pst", b"!BDN".into()), ("bad.eml", vec![1; 9])]));
    let receipt = disk.write("x.zip", zip(&[("a.ost", "!BDN")])).write("notes.txt.gz", gzip("notes")).host().refresh();
    assert_eq!(counts(&receipt.ignored), [("nested-zip", 1), ("not-mail", 1)]);
    assert_eq!(counts(&receipt.unread), [("packed", 2)]);
    disk.write("photos.tar", tar(&[("a.jpg", vec![0xFF; 9])]));
    assert_eq!(failures(&disk.host_of(&["photos.tar"]).refresh()), ["no-mail"]);
}

#[test]
fn a_gzip_of_gzips_is_not_unpacked_without_end() {
    let blank_lines = gzip(vec![b'\n'; 1 << 20]);
    let endless = [gzip(mbox_of(&["a"])), blank_lines.repeat(300)].concat();
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(&tar(&[("a.mbox.gz", endless)])).unwrap();
    let disk = Disk::new();
    let receipt = disk.write("x.tgz", encoder.finish().unwrap()).host().refresh();
    assert_eq!((counts(&receipt.unread), receipt.added), (vec![("bad-archive", 1)], 1));
}
