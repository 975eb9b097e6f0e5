//! Mirrored permissions.

use super::*;

#[test]
fn mail_is_for_its_owners_and_a_change_of_them_reads_nothing_again() {
    let disk = Disk::new();
    let mut host = disk.write("inbox.mbox", mbox_of(&["keys"])).indexed();
    assert_eq!(host.documents()[0].details.audiences, ["mailbox"]);
    for (owner, readers) in
        [(json!("a@x.test"), "a@x.test"), (json!(["b@x.test", "c@x.test"]), "b@x.test c@x.test"), (json!(null), "")]
    {
        assert!(host.set_config(disk.config(&[""], json!({"owner": owner}))).refresh_audiences().complete());
        assert_eq!(host.members("mailbox"), readers);
        assert_eq!(host.refresh().delivered, 0);
    }
    for owner in [json!("mira"), json!([]), json!(["a@x.test", "@x.test"]), json!(7)] {
        assert_eq!(host.set_config(disk.config(&[""], json!({"owner": owner}))).check().unwrap_err().key, "owner");
    }
}
