//! Reading Mork, the format of Thunderbird's `.msf` files.
//!
//! A file is a log of dictionaries `<(80=text)>`, rows `[1:^80(^81^80)(^82=text)]` and tables `{1:^80 {meta} rows}`.
//! A `^` refers to a dictionary's entry, and a `-` takes something away. Later changes are appended in groups, each of
//! which counts only once it is closed.

use std::collections::{HashMap, HashSet};

use memchr::memmem;

/// A row's scope and its id there.
type RowId<'a> = (&'a [u8], &'a [u8]);
/// Values by column, still escaped.
type Cells<'a> = Vec<(&'a [u8], &'a [u8])>;

/// What a file holds in the columns that were asked for.
#[derive(Default)]
pub struct Database<'a> {
    rest: &'a [u8],
    wanted: &'a [&'a str],
    /// The dictionary of columns, scopes and kinds.
    names: HashMap<&'a [u8], &'a [u8]>,
    values: HashMap<&'a [u8], &'a [u8]>,
    rows: HashMap<RowId<'a>, Cells<'a>>,
    tables: HashMap<RowId<'a>, Table<'a>>,
}

#[derive(Default)]
struct Table<'a> {
    kind: &'a [u8],
    rows: HashSet<RowId<'a>>,
}

pub struct Row<'a>(&'a [(&'a [u8], &'a [u8])]);

impl<'a> Database<'a> {
    /// `None` if it is not Mork, or is damaged.
    pub fn read(bytes: &'a [u8], wanted: &'a [&'a str]) -> Option<Self> {
        let rest = bytes.starts_with(b"// <!-- <mdb:mork").then_some(bytes)?;
        let mut database = Self { rest, wanted, ..Self::default() };
        while let Some(byte) = database.peek() {
            match byte {
                b'<' => database.dictionary()?,
                b'{' => database.table()?,
                b'[' => drop(database.row(b"")?),
                b'@' => database.group_mark()?,
                _ => return None,
            }
        }
        Some(database)
    }

    /// The rows of the tables of this kind.
    pub fn rows(&self, kind: &str) -> impl Iterator<Item = Row<'_>> {
        let tables = self.tables.values().filter(move |table| table.kind == kind.as_bytes());
        tables.flat_map(|table| &table.rows).map(|id| Row(self.rows.get(id).map_or(&[], Vec::as_slice)))
    }

    fn dictionary(&mut self) -> Option<()> {
        self.expect(b'<')?;
        // Only the dictionary of names has a heading, `<(a=c)>`.
        let is_names = self.eat(b'<');
        if is_names {
            self.cell()?;
            self.expect(b'>')?;
        }
        while !self.eat(b'>') {
            let (id, text) = self.cell()?;
            if is_names {
                self.names.insert(id, text)
            } else {
                self.values.insert(id, text)
            };
        }
        Some(())
    }

    fn table(&mut self) -> Option<()> {
        self.expect(b'{')?;
        let is_replaced = self.eat(b'-');
        let id = self.row_id(b"")?;
        let mut table = self.tables.remove(&id).unwrap_or_default();
        if is_replaced {
            table.rows.clear();
        }
        while !self.eat(b'}') {
            if self.eat(b'{') {
                self.table_heading(&mut table)?;
            } else if self.eat(b'!') {
                // The position that the last row has moved to.
                self.word()?;
            } else if self.eat(b'-') {
                table.rows.remove(&self.row_or_id(id.0)?);
            } else {
                table.rows.insert(self.row_or_id(id.0)?);
            }
        }
        self.tables.insert(id, table);
        Some(())
    }

    fn table_heading(&mut self, table: &mut Table<'a>) -> Option<()> {
        while !self.eat(b'}') {
            if self.peek()? != b'(' {
                self.row_or_id(b"")?;
            } else if let (b"k", kind) = self.cell()? {
                table.kind = kind;
            }
        }
        Some(())
    }

    fn row_or_id(&mut self, scope: &'a [u8]) -> Option<RowId<'a>> {
        if self.peek()? == b'[' { self.row(scope) } else { self.row_id(scope) }
    }

    fn row(&mut self, scope: &'a [u8]) -> Option<RowId<'a>> {
        self.expect(b'[')?;
        let is_replaced = self.eat(b'-');
        let id = self.row_id(scope)?;
        let mut cells = self.rows.remove(&id).filter(|_| !is_replaced).unwrap_or_default();
        while !self.eat(b']') {
            let is_cut = self.eat(b'-');
            let (column, value) = self.cell()?;
            cells.retain(|(known, _)| *known != column);
            if !is_cut && self.wanted.iter().any(|wanted| wanted.as_bytes() == column) {
                cells.push((column, value));
            }
        }
        if !cells.is_empty() {
            self.rows.insert(id, cells);
        }
        Some(id)
    }

    fn row_id(&mut self, default_scope: &'a [u8]) -> Option<RowId<'a>> {
        let id = self.word()?;
        Some((if self.eat(b':') { self.name()? } else { default_scope }, id))
    }

    fn cell(&mut self) -> Option<(&'a [u8], &'a [u8])> {
        self.expect(b'(')?;
        let column = self.name()?;
        let value = if self.eat(b'^') {
            let (scope, id) = self.row_id(b"")?;
            let dictionary = if scope == b"c" { &self.names } else { &self.values };
            dictionary.get(id).copied().unwrap_or_default()
        } else {
            self.expect(b'=')?;
            let mut length = 0;
            while *self.rest.get(length)? != b')' {
                length += if self.rest[length] == b'\\' { 2 } else { 1 };
            }
            self.rest.split_off(..length)?
        };
        self.expect(b')')?;
        Some((column, value))
    }

    /// Passes `@$${id{@` or `@$$}id}@`, and all of a group that was given up or is still being written.
    fn group_mark(&mut self) -> Option<()> {
        if self.rest.starts_with(b"@$${") {
            match memmem::find(self.rest, b"@$$}") {
                Some(end) if self.rest.get(end + 4) == Some(&b'~') => self.rest = &self.rest[end..],
                Some(_) => {}
                None => self.rest = &[],
            }
        }
        let end = self.rest.iter().skip(1).position(|byte| *byte == b'@').map_or(self.rest.len(), |at| at + 2);
        self.rest.split_off(..end).map(drop)
    }

    fn name(&mut self) -> Option<&'a [u8]> {
        if !self.eat(b'^') {
            return self.word();
        }
        let id = self.word()?;
        Some(self.names.get(id).copied().unwrap_or(id))
    }

    fn word(&mut self) -> Option<&'a [u8]> {
        self.peek()?;
        let length = self.rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        self.rest.split_off(..length).filter(|word| !word.is_empty())
    }

    /// The next byte that is neither white space nor part of a comment.
    fn peek(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_ascii_start();
        while self.rest.starts_with(b"//") {
            let length = self.rest.iter().take_while(|byte| !matches!(byte, b'\r' | b'\n')).count();
            self.rest = self.rest[length..].trim_ascii_start();
        }
        self.rest.first().copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.expect(byte).is_some()
    }

    fn expect(&mut self, byte: u8) -> Option<()> {
        self.peek()?;
        self.rest = self.rest.strip_prefix(&[byte])?;
        Some(())
    }
}

impl Row<'_> {
    pub fn text(&self, column: &str) -> Option<String> {
        let mut rest = self.0.iter().find(|(name, _)| *name == column.as_bytes())?.1;
        let mut text = Vec::with_capacity(rest.len());
        loop {
            rest = match rest {
                [] => return Some(String::from_utf8_lossy(&text).into_owned()),
                [b'\\', b'\r', b'\n', after @ ..] | [b'\\', b'\r' | b'\n', after @ ..] => after,
                [b'$', high, low, after @ ..] => {
                    text.push(u8::from_str_radix(str::from_utf8(&[*high, *low]).ok()?, 16).ok()?);
                    after
                }
                [b'\\', byte, after @ ..] | [byte, after @ ..] => {
                    text.push(*byte);
                    after
                }
            };
        }
    }

    pub fn hex_number(&self, column: &str) -> Option<u64> {
        u64::from_str_radix(&self.text(column)?, 16).ok()
    }
}
