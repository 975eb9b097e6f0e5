//! HTML to text, in one pass and without a DOM.

mod layout;
#[cfg(test)]
mod tests;
mod tokens;

/// The words that a reader of `html` sees, laid out as the host's chunker likes them.
///
/// Blocks are a blank line apart, `h1` to `h6` are Markdown headings, and each list item and table row has a line.
/// White space is collapsed outside `pre`, CDATA is text, and an image is its `alt` text. CSS is not read, so what only
/// a style hides (a mail's preview line, say) is kept. Any input is accepted, and takes time in proportion to its
/// length.
///
/// ```
/// let html = "<style>p { color: red }</style><h2>Caf&eacute;</h2><ul><li>es<b>press</b>o<li>tea</ul>";
/// assert_eq!(autorag_sdk::html::to_text(html), "## Café\n\n- espresso\n- tea");
/// ```
pub fn to_text(html: &str) -> String {
    let mut layout = layout::Layout::default();
    let Ok(()) = html5gum::Tokenizer::new_with_emitter(html, tokens::Tokens::new(&mut layout)).finish();
    layout.finish()
}
