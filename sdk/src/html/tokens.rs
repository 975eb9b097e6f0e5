//! Hands the tokenizer's tags and text to the layout, and copies nothing else.

use std::convert::Infallible;

use html5gum::{Emitter, State};

use super::layout::Layout;

pub(super) struct Tokens<'a> {
    layout: &'a mut Layout,
    /// The text since the last tag. It arrives in pieces that may split a character.
    text: Vec<u8>,
    tag: Vec<u8>,
    is_end_tag: bool,
    is_self_closing: bool,
    attribute: Vec<u8>,
    alt: Vec<u8>,
    /// The open `script` or `style`, whose content is not HTML.
    code_element: Option<&'static [u8]>,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(layout: &'a mut Layout) -> Self {
        Self {
            layout,
            text: Vec::new(),
            tag: Vec::new(),
            is_end_tag: false,
            is_self_closing: false,
            attribute: Vec::new(),
            alt: Vec::new(),
            code_element: None,
        }
    }

    fn begin_tag(&mut self, is_end_tag: bool) {
        self.tag.clear();
        self.alt.clear();
        self.is_end_tag = is_end_tag;
        self.is_self_closing = false;
    }

    fn flush_text(&mut self) {
        // The input is a `str`, so the pieces add up to whole characters.
        if let Ok(text) = str::from_utf8(&self.text) {
            self.layout.write(text);
        }
        self.text.clear();
    }
}

impl Emitter for Tokens<'_> {
    type Token = Infallible;

    fn emit_string(&mut self, text: &[u8]) {
        if self.code_element.is_none() {
            self.text.extend_from_slice(text);
        }
    }

    fn emit_current_tag(&mut self) -> Option<State> {
        self.flush_text();
        self.code_element = None;
        if self.is_end_tag {
            self.layout.close(&self.tag);
            return None;
        }
        // XHTML's `<script/>` has no end tag, and waiting for one would swallow the page.
        let (element, state): (&[u8], _) = match self.tag.as_slice() {
            b"script" if !self.is_self_closing => (b"script", State::ScriptData),
            b"style" if !self.is_self_closing => (b"style", State::RawText),
            b"img" => {
                self.layout.image(&String::from_utf8_lossy(&self.alt));
                return None;
            }
            tag => {
                self.layout.open(tag);
                return None;
            }
        };
        self.code_element = Some(element);
        Some(state)
    }

    fn emit_eof(&mut self) {
        self.flush_text();
    }

    fn init_start_tag(&mut self) {
        self.begin_tag(false);
    }

    fn init_end_tag(&mut self) {
        self.begin_tag(true);
    }

    fn push_tag_name(&mut self, name: &[u8]) {
        self.tag.extend_from_slice(name);
    }

    fn set_self_closing(&mut self) {
        self.is_self_closing = true;
    }

    fn init_attribute(&mut self) {
        self.attribute.clear();
    }

    fn push_attribute_name(&mut self, name: &[u8]) {
        if self.tag == b"img" {
            self.attribute.extend_from_slice(name);
        }
    }

    fn push_attribute_value(&mut self, value: &[u8]) {
        if self.attribute == b"alt" {
            self.alt.extend_from_slice(value);
        }
    }

    fn current_is_appropriate_end_tag_token(&mut self) -> bool {
        self.is_end_tag && self.code_element == Some(self.tag.as_slice())
    }

    /// HTML takes CDATA for a comment. XHTML does not, and Confluence keeps code and the text of links in it.
    fn adjusted_current_node_present_but_not_in_html_namespace(&mut self) -> bool {
        true
    }

    fn should_emit_errors(&mut self) -> bool {
        false
    }

    fn pop_token(&mut self) -> Option<Infallible> {
        None
    }

    fn set_last_start_tag(&mut self, _: Option<&[u8]>) {}
    fn emit_error(&mut self, _: html5gum::Error) {}
    fn init_comment(&mut self) {}
    fn push_comment(&mut self, _: &[u8]) {}
    fn emit_current_comment(&mut self) {}
    fn init_doctype(&mut self) {}
    fn set_force_quirks(&mut self) {}
    fn push_doctype_name(&mut self, _: &[u8]) {}
    fn set_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn set_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn emit_current_doctype(&mut self) {}
    fn init_processing_instruction(&mut self) {}
    fn push_processing_instruction_target(&mut self, _: &[u8]) {}
    fn push_processing_instruction_data(&mut self, _: &[u8]) {}
    fn emit_current_processing_instruction(&mut self) {}
}
