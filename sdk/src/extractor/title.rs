//! Titles that no author chose.

/// What programs call a document that nobody has named, without any number at the end.
const DEFAULTS: &str = "untitled|untitled document|untitled presentation|untitled spreadsheet|no title|title|unknown|none|\
    (anonymous)|(unspecified)|about:blank|document|word document|presentation|powerpoint presentation|slide|no slide title|\
    book|sheet|layout|print|figure|image|scan|scanned document|scanned image|full page photo|r graphics output|\
    gnuplot plot|matplotlib figure|crystal reports|unbenannt|dokument|folie|powerpoint-präsentation|sans titre|\
    diapositive|présentation powerpoint|sin título|documento|diapositiva|presentación de powerpoint|без названия|слайд|\
    презентация powerpoint|제목 없음|무제|슬라이드|powerpoint 프레젠테이션|無題|スライド|powerpoint プレゼンテーション|无标题|\
    未命名|幻灯片|powerpoint 演示文稿";

/// The endings of the files that documents are made from.
const EXTENSIONS: &str = "ai cdr doc docm docx dot dotx dvi dwg eps fm htm html hwp hwpx indb indd jpeg jpg key md odp ods \
    odt p65 pages pdf pmd png ppt pptx ps psd pub qxd qxp rtf sla svg tex tif tiff tmp txt vsd vsdx wpd wps xls xlsm xlsx";

/// Whether a title is what a program left in a file's properties: a default, a file's name, or a scanner's serial.
///
/// ```
/// use autorag_sdk::extractor::is_made_up_title;
/// assert!(["Slide 1", "PH_final_v3.indb", "Microsoft Word - plan", "SKM_C224e0412", "C:\\a\\b"].into_iter().all(is_made_up_title));
/// assert!(!["Node.js", "1984", "Print shops of Leeds"].into_iter().any(is_made_up_title));
/// ```
pub fn is_made_up_title(title: &str) -> bool {
    let title = title.trim().to_lowercase();
    let unnumbered = title.trim_end_matches(|character: char| character.is_ascii_digit() || " -_".contains(character));
    let extension = title.rsplit_once('.').map(|(_, extension)| extension);
    let is_serial = title.contains('_') && title.contains(char::is_numeric) && !title.contains(' ');
    is_serial
        || !title.contains(char::is_alphanumeric)
        || DEFAULTS.split('|').any(|default| default == unnumbered)
        || EXTENSIONS.split(' ').any(|known| Some(known) == extension)
        || ["microsoft word - ", "microsoft powerpoint - ", "microsoft excel - ", "file:/", "/", "\\\\"]
            .iter()
            .any(|start| title.starts_with(start))
        || title.get(1..3) == Some(":\\")
}
