use super::to_text;

#[track_caller]
fn check(html: &str, text: &str) {
    assert_eq!(to_text(html), text);
}

#[test]
fn only_visible_words_are_kept() {
    check("<!DOCTYPE html><head><title>T</title><STYLE>p>b{}</STYLE></head><body>a<!-- b -->c</body>", "ac");
    check("<script>if (a<b) write('</p></style>')</script>seen", "seen");
    check("a<template><p>b<template>c</template>d</template>e", "ae");
    check("<?xml version='1.0'?><xml><o:PixelsPerInch>96</o:PixelsPerInch></xml>seen", "seen");
    check("<!--[if mso]>outlook<![endif]--><![if !mso]>others<![endif]>", "others");
    check("<a href='x' title='a > b' alt='c'>link</a>", "link");
}

#[test]
fn an_element_left_open_does_not_swallow_the_body() {
    check("<head><title>T</title><meta charset=utf-8><p>body", "body");
    check("<head><title>T<body>body<svg><title>icon</title></svg>", "T\n\nbody");
    check("<script src='x'/><style/><title/><iframe src='x'>body", "body");
}

#[test]
fn entities_are_decoded_once() {
    check("caf&eacute; &#54620;&#xAE00; &amp;lt; &copy 5 &#150; R&D 1 < 2", "café 한글 &lt; © 5 – R&D 1 < 2");
}

#[test]
fn white_space_collapses_except_in_pre() {
    check(" a \r\n\t b&nbsp;&nbsp;c 한  글 ", "a b c 한 글");
    check("a<pre>\nif x:\r\n\ty  =  <b>1</b>\n\n  z\n</pre>b  c", "a\n\nif x:\n\ty  =  1\n\n  z\n\nb c");
}

#[test]
fn cdata_is_text_and_a_code_block_keeps_its_lines() {
    check("see <a><![CDATA[R&amp;D <b> ]] 한]]></a>.", "see R&amp;D <b> ]] 한.");
    check(
        "run<ac:plain-text-body><![CDATA[if a > b:\n  stop()]]></ac:plain-text-body>it",
        "run\n\nif a > b:\n  stop()\n\nit",
    );
    check("<script>//<![CDATA[\nhidden()//]]></script>seen <![CDATA[and cut", "seen and cut");
}

#[test]
fn blocks_and_breaks_separate_lines() {
    check("<div><div><p>a</p></div></div><p></p>b<br>c<br><br><br>d<hr>e", "a\n\nb\nc\n\nd\n\ne");
}

#[test]
fn headings_are_markdown() {
    check("a<h1> One<br>line </h1>b<h6><div>Six</div></h6><h2></h2>c", "a\n\n# One line\n\nb\n\n###### Six\n\nc");
    check("<h2>Open<p>a<br>b", "## Open\n\na\nb");
}

#[test]
fn items_and_rows_have_their_own_lines() {
    check("a<ul><li>b<ol><li>c</ol><li></li><li><p>d</p></ul>e", "a\n\n- b\n- c\n- d\n\ne");
    check("a<ul><li>b<li></ul>c", "a\n\n- b\n\nc");
    check("<table><tr><th>a<th>b<tr><td>c</td><td></td><td>d</td></table>e", "a | b\nc | d\n\ne");
}

#[test]
fn images_are_their_alt_text() {
    check("a<img src=x ALT='R&amp;D chart'>b<img alt=''>c<img src=y>d", "a R&D chart bcd");
}

#[test]
fn inline_tags_never_split_a_word() {
    check("<b>un</b><span>break</span><wbr><o:p>able</o:p> <i>회의</i>록", "unbreakable 회의록");
}

#[test]
fn padding_goes_and_spelling_stays() {
    check("a&zwnj;&nbsp;&zwnj;&nbsp;&#847; &#8199;&#65279;&#10240;b in&shy;vo&#8203;i&zwnj;ce\0", "a b invoice");
    check("می\u{200C}خواهم 👩\u{200D}💻", "می\u{200C}خواهم 👩\u{200D}💻");
}

#[test]
fn deep_nesting_and_every_truncation_are_read() {
    check(&format!("{}a{}", "<div><ul><title>".repeat(50_000), "</xml></p>".repeat(50_000)), "a");
    let html = "한<h1 a='é'>&eacute;&#x1F600;</h1><!--é--><script><!--<script>é</script>--></script><pre>é</é></pre>";
    for (end, _) in html.char_indices().skip(1) {
        assert!(to_text(&html[..end]).starts_with('한'));
    }
}

#[test]
fn raised_marks_and_readings_are_no_part_of_a_word() {
    check(
        "estuary<sup><a href=x>3</a></sup>. <sup>1</sup>Leeds, 1<sup>st</sup> H<sub>2</sub>O",
        "estuary 3. 1 Leeds, 1st H2O",
    );
    check("<ruby>東<rt>とう</rt>京<rp>(<rt>きょう<rp>)</ruby>都", "東京都");
}
