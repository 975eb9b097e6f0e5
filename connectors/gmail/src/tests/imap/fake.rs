//! An IMAP server with the quirks that Dovecot lacks. It panics on any command that could change a mailbox.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use autorag_sdk::testing::{Host, MailConnection};
use serde_json::{Value, json};

use crate::{Gmail, tests::mail};

type Interception = Box<dyn FnMut(&str, String) -> String>;

pub struct Server {
    capabilities: &'static [&'static str],
    pub folders: BTreeMap<String, Folder>,
    mod_seq: u64,
    /// How many of a folder's newest messages are shown, outside `UIDONLY` mode.
    pub window: usize,
    /// Gets each command and its answer, in which `TAG` stands for the tag, and gives what is sent.
    pub rewrite: Interception,
}

#[derive(Default)]
pub struct Folder {
    pub attributes: &'static str,
    pub uid_validity: u32,
    pub last_uid: u32,
    mod_seq: u64,
    pub messages: Vec<Message>,
}

#[derive(Default)]
pub struct Message {
    pub uid: u32,
    pub raw: String,
    pub flags: &'static str,
    pub labels: &'static str,
    mod_seq: u64,
}

#[derive(Default)]
struct Connection {
    examined: String,
    is_uid_only: bool,
}

pub fn config(mut config: Value) -> Value {
    config["backend"] = json!("imap");
    if config["user"].is_null() {
        config["user"] = json!("mira@example.org");
    }
    if config["host"].is_null() {
        config["host"] = json!("mail.test");
    }
    config
}

pub fn start(capabilities: &'static [&'static str], settings: Value) -> (Host<Gmail>, Rc<RefCell<Server>>) {
    let mut server = Server {
        capabilities,
        folders: BTreeMap::new(),
        mod_seq: 0,
        window: usize::MAX,
        rewrite: Box::new(|_, answer| answer),
    };
    server.create("INBOX", "");
    let server = Rc::new(RefCell::new(server));
    let (mut host, served) = (Host::new(config(settings)), server.clone());
    host.serve_mail(move || {
        let (server, mut connection) = (served.clone(), Connection::default());
        Ok(MailConnection::answering(capabilities, move |line| {
            let (tag, command) = line.split_once(' ').unwrap();
            let mut server = server.borrow_mut();
            let answer =
                server.answer(command, &mut connection).map_or("TAG NO nope\r\n".into(), |it| it + "TAG OK done\r\n");
            (server.rewrite)(command, answer).replace("TAG ", &format!("{tag} ")).into_bytes()
        }))
    });
    (host, server)
}

impl Server {
    pub fn create(&mut self, name: &str, attributes: &'static str) {
        self.mod_seq += 1;
        let folder =
            Folder { attributes, uid_validity: self.mod_seq as u32, mod_seq: self.mod_seq, ..Folder::default() };
        self.folders.insert(name.into(), folder);
    }

    /// The folder, about to be changed.
    pub fn folder(&mut self, name: &str) -> &mut Folder {
        self.mod_seq += 1;
        let folder = self.folders.get_mut(name).unwrap();
        folder.mod_seq = self.mod_seq;
        folder
    }

    pub fn append(&mut self, folder: &str, subject: &str) -> &mut Message {
        let folder = self.folder(folder);
        folder.last_uid += 2;
        let message =
            Message { uid: folder.last_uid, raw: mail(subject), mod_seq: folder.mod_seq, ..Message::default() };
        folder.messages.push(message);
        folder.messages.last_mut().unwrap()
    }

    pub fn change(&mut self, folder: &str, subject: &str) -> &mut Message {
        let folder = self.folder(folder);
        let message = folder.messages.iter_mut().find(|message| message.raw.starts_with(&mail(subject))).unwrap();
        message.mod_seq = folder.mod_seq;
        message
    }

    pub fn expunge(&mut self, folder: &str, subject: &str) {
        self.folder(folder).messages.retain(|message| message.raw != mail(subject));
    }

    fn answer(&self, command: &str, connection: &mut Connection) -> Option<String> {
        let Connection { examined, is_uid_only } = connection;
        let window = if *is_uid_only { usize::MAX } else { self.window };
        let limit = self.capabilities.iter().find_map(|it| it.strip_prefix("MESSAGELIMIT=")?.parse().ok());
        let limit = limit.unwrap_or(usize::MAX);
        let has_condstore = self.capabilities.contains(&"CONDSTORE");
        assert!(has_condstore || !["MODSEQ", "CONDSTORE", "CHANGEDSINCE"].iter().any(|word| command.contains(word)));
        assert!(self.capabilities.contains(&"X-GM-EXT-1") || !command.contains("X-GM"));
        assert!(command.len() < 8000);
        let quoted = command.find('"').zip(command.rfind('"')).map(|(start, end)| &command[start..=end]);
        let named = || {
            let name = quoted?[1..quoted?.len() - 1].replace("\\\"", "\"").replace("\\\\", "\\");
            self.folders.get_key_value(&name).filter(|(_, folder)| !folder.attributes.contains("Noselect"))
        };
        match command.split(' ').collect::<Vec<_>>()[..] {
            ["LIST", ..] => {
                let entry = |(name, folder): (&String, &Folder)| {
                    format!("* LIST ({}) \"/\" {{{}}}\r\n{name}\r\n", folder.attributes, name.len())
                };
                Some(self.folders.iter().map(entry).collect())
            }
            ["STATUS", ..] => {
                let Folder { uid_validity, last_uid, mod_seq, messages, .. } = named()?.1;
                let (count, next) = (newest(messages, window).len(), last_uid + 1);
                let mod_seq = if has_condstore { format!(" HIGHESTMODSEQ {mod_seq}") } else { String::new() };
                Some(format!(
                    "* STATUS {} (UIDVALIDITY {uid_validity} MESSAGES {count} UIDNEXT {next}{mod_seq}) \r\n",
                    quoted?
                ))
            }
            ["EXAMINE", ..] => {
                let (name, Folder { uid_validity, mod_seq, messages, .. }) = named()?;
                examined.clone_from(name);
                let codes =
                    format!("* OK [UIDVALIDITY {uid_validity}]완료\r\n* OK [HIGHESTMODSEQ {mod_seq}] as in {{5}}\r\n");
                Some(format!("* {} EXISTS\r\n* XNEWS of an extension\r\n{codes}", newest(messages, window).len()))
            }
            ["UID", "SEARCH", ref criteria @ ..] => {
                let found = newest(&self.folders[examined].messages, window).iter().filter(|message| match criteria {
                    ["ALL"] => true,
                    ["DELETED"] => message.flags.contains("\\Deleted"),
                    ["UID", set] => contains(set, message.uid),
                    _ => panic!("{command}"),
                });
                let found: Vec<String> = found.map(|message| format!(" {}", message.uid)).collect();
                Some(format!("* SEARCH{}\r\n", newest(&found, limit).concat()))
            }
            ["UID", "FETCH", set, ..] => {
                let since =
                    command.split_once("CHANGEDSINCE ").map_or(0, |it| it.1.trim_end_matches(')').parse().unwrap());
                let shown = newest(&self.folders[examined].messages, window).iter();
                let found: Vec<&Message> = shown.filter(|it| contains(set, it.uid) && it.mod_seq > since).collect();
                Some(newest(&found, limit).iter().map(|it| it.fetch(command, *is_uid_only)).collect())
            }
            ["ENABLE", "UIDONLY"] => {
                *is_uid_only = true;
                Some("* ENABLED UIDONLY\r\n".into())
            }
            ["LOGOUT"] => Some("* BYE\r\n".into()),
            _ => panic!("{command}"),
        }
    }
}

impl Message {
    /// The UID comes last, and an answer that nobody asked for follows.
    fn fetch(&self, command: &str, is_uid_only: bool) -> String {
        let Self { uid, raw, flags, labels, .. } = self;
        assert!(!command.contains("BODY[") && !command.replace("RFC822.SIZE", "").contains("RFC822"));
        let items = [
            ("BODY.PEEK[]", format!("BODY[] {{{}}}\r\n{raw}", raw.len())),
            ("RFC822.SIZE", format!("RFC822.SIZE {}", raw.len())),
            ("FLAGS", format!("FLAGS ({flags})")),
            ("INTERNALDATE", "INTERNALDATE \" 2-Mar-2026 10:15:00 +0900\"".into()),
            ("X-GM-LABELS", format!("X-GM-LABELS ({labels})")),
            ("X-GM-MSGID", format!("X-GM-MSGID {} X-GM-THRID 255", 0xabc0 + uid)),
        ];
        let items: String = items.into_iter().filter(|(name, _)| command.contains(name)).map(|it| it.1 + " ").collect();
        if is_uid_only {
            return format!("* {uid} UIDFETCH ({})\r\n", items.trim_end());
        }
        format!("* 1 FETCH ({items}UID {uid})\r\n* 1 FETCH (UID {uid} MODSEQ (1))\r\n")
    }
}

fn newest<T>(items: &[T], count: usize) -> &[T] {
    &items[items.len().saturating_sub(count)..]
}

pub fn contains(set: &str, uid: u32) -> bool {
    set.split(',').any(|range| {
        let (first, last) = range.split_once(':').unwrap_or((range, range));
        (first.parse().unwrap()..=last.parse().unwrap_or(u32::MAX)).contains(&uid)
    })
}
