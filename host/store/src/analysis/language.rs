//! Which of Snowball's stemmers apply to a text, beside the English one that applies to all.
//!
//! Most scripts say so by themselves. For the Latin one, a sample of the text votes with its small words and letters.

use std::sync::LazyLock;

use foldhash::HashMap;

use self::Alphabet::{Arabic, Armenian, Cyrillic, Devanagari, Greek, Hebrew, Latin, Tamil};

#[derive(Clone, Copy, PartialEq)]
enum Alphabet {
    Latin,
    Cyrillic,
    Greek,
    Armenian,
    Hebrew,
    Arabic,
    Devanagari,
    Tamil,
}

impl Alphabet {
    fn of(word: &str) -> Option<Self> {
        Some(match word.chars().next()? {
            'a'..='z' | 'À'..='ɏ' | 'Ḁ'..='ỿ' => Latin,
            '\u{370}'..='\u{3FF}' => Greek,
            '\u{400}'..='\u{52F}' => Cyrillic,
            '\u{530}'..='\u{58F}' => Armenian,
            '\u{590}'..='\u{5FF}' => Hebrew,
            '\u{600}'..='\u{6FF}' => Arabic,
            '\u{900}'..='\u{97F}' => Devanagari,
            '\u{B80}'..='\u{BFF}' => Tamil,
            _ => return None,
        })
    }
}

/// Each language's code, stemmer and alphabet, and what speaks for it: words, `*letters` and `-endings`. One for which
/// nothing speaks is its alphabet's default. Signs that English has too are left out.
const LANGUAGES: [(&str, &str, Alphabet, &str); 36] = [
    ("en", "english", Latin, "the of and to that with for this you have are from not be it is we on at by or my your"),
    (
        "de",
        "german",
        Latin,
        "der die das den dem des und ist sind nicht ein eine einen einer mit für von zu zum zur auf im \
        ich wir sie auch bei aus nach wird werden haben bitte oder sich vom *ä *ö *ü *ß -ung -ungen -heit -keit -eiten \
        -chaft -aften -ische -schen -lich -liche -ichen",
    ),
    (
        "fr",
        "french",
        Latin,
        "le la les de des du un une et est sont pas pour dans que qui avec sur au aux ce cette nous vous \
        je il en ne *é *è *ê *ç *à *œ -eaux -euse -euses -aient -aires",
    ),
    (
        "es",
        "spanish",
        Latin,
        "el la los las de del un una es que en por para con se su al lo muy pero está están como más \
        *ñ *á *í *ó *ú *é -iones -dades -idad -iento -entos -mente -ados -adas",
    ),
    (
        "it",
        "italian",
        Latin,
        "il lo la gli le di del della dei delle un una è che non con sono nel nella alla anche \
        questo più da *à *ò *ù -zione -zioni -mente -menti -aggio",
    ),
    (
        "pt",
        "portuguese",
        Latin,
        "os de da dos das um uma é que não para com em na por se ao são mais foi você está \
        *ã *õ *ç *á *ê *í *ó -dades -idade -mente -entos -ados -adas",
    ),
    (
        "nl",
        "dutch",
        Latin,
        "de het een en van dat niet voor zijn ik je wij op te aan ook naar bij wordt deze heeft er \
        -heid -heden -ingen -lijk -lijke",
    ),
    (
        "sv",
        "swedish",
        Latin,
        "och att det som är en ett på för med inte av till den har jag vi om från *å *ä *ö -arna -erna \
        -orna -ingar",
    ),
    (
        "da",
        "danish",
        Latin,
        "og det som er en et på med ikke af til den har jeg vi om fra der efter hvad *å *æ *ø -erne -inger",
    ),
    (
        "no",
        "norwegian",
        Latin,
        "og det som er en et på med ikke av til den har jeg vi om fra å etter hva *å *æ *ø -ingene -inger",
    ),
    (
        "fi",
        "finnish",
        Latin,
        "ja ei että se oli ovat mutta kun myös tai hän joka tämä olen kanssa *ä *ö -issa -ssa -ksen -inen",
    ),
    ("hu", "hungarian", Latin, "az és hogy nem egy meg vagy volt már csak ez azt *ő *ű *á *é *ö -ben -nak -nek"),
    (
        "ro",
        "romanian",
        Latin,
        "și şi în de la cu este sunt nu pe un pentru din că să *ă *ș *ț *ţ *î *â -ului -ilor -elor",
    ),
    ("tr", "turkish", Latin, "ve bir bu için ile da de çok değil olarak daha var ama *ğ *ş *ı *ç *ü *ö -leri -lerin"),
    (
        "pl",
        "polish",
        Latin,
        "na się nie że jest są jak od po dla ale czy oraz *ą *ę *ł *ż *ź *ś *ć *ń *ó -ami -ego -owych",
    ),
    ("cs", "czech", Latin, "se na je že jsou pro ale jako jsem nebo byl *ř *ě *ů *č *š *ž *ý *á *í"),
    (
        "ca",
        "catalan",
        Latin,
        "el la els les de del dels un una és que amb als són però això aquest més *à *ò *ç *è -cions",
    ),
    ("eu", "basque", Latin, "eta da ez dira du dute ere baina izan zen hau -aren -ekin -etan"),
    ("eo", "esperanto", Latin, "la kaj estas de en al ne mi por kun ke tiu *ĉ *ĝ *ĵ *ŝ *ŭ -ojn"),
    ("et", "estonian", Latin, "ja ei et oli kui ka aga või oma mis ning *õ *ä *ü"),
    ("ga", "irish", Latin, "agus na ar tá bhí ag le sé sí ní chun atá *á *í *ú -acht"),
    ("id", "indonesian", Latin, "yang dan di ini itu dengan untuk tidak dari dalam akan pada saya kami ke -kan -nya"),
    ("lt", "lithuanian", Latin, "ir yra kad su iš į bet kaip tai buvo apie *ė *ų *ū *į *š *ž *ą"),
    ("sr", "serbian", Latin, "je da se na za su od sa koji nije ali što će *đ *ć *č *š *ž"),
    ("st", "sesotho", Latin, "ho ka le ya ba hore tsa bakeng empa hape"),
    ("ru", "russian", Cyrillic, ""),
    ("uk", "ukrainian", Cyrillic, "що це та *і *ї *є *ґ"),
    ("sr", "serbian", Cyrillic, "*ђ *ћ *џ *љ *њ *ј"),
    ("el", "greek", Greek, ""),
    ("hy", "armenian", Armenian, ""),
    ("yi", "yiddish", Hebrew, "און איז ניט נישט פון דער *װ *ײ"),
    ("ar", "arabic", Arabic, ""),
    ("fa", "persian", Arabic, "*پ *چ *ژ *گ *ک *ی"),
    ("hi", "hindi", Devanagari, ""),
    ("ne", "nepali", Devanagari, "छ छन् र पनि थियो लागि"),
    ("ta", "tamil", Tamil, ""),
];
const ENGLISH: usize = 0;

/// A text of more than this is sampled in windows, so that a banner at its start does not decide.
const WINDOWS: usize = 4;
const WINDOW_BYTES: usize = 120;
/// A short text may fit several languages equally well.
const MAX_TIED: usize = 3;
/// With so many votes for another language, an alphabet's default is left out.
const CERTAIN_VOTES: u32 = 4;

/// For each word, letter and ending, the languages that it speaks for.
struct Evidence {
    words: HashMap<&'static str, Languages>,
    letters: HashMap<char, Languages>,
    endings: HashMap<&'static str, Languages>,
}

static EVIDENCE: LazyLock<Evidence> = LazyLock::new(|| {
    let mut all = Evidence { words: HashMap::default(), letters: HashMap::default(), endings: HashMap::default() };
    for (index, (.., signs)) in LANGUAGES.iter().enumerate() {
        for sign in signs.split_whitespace() {
            let languages = match (sign.strip_prefix('*').and_then(|it| it.chars().next()), sign.strip_prefix('-')) {
                (Some(letter), _) => all.letters.entry(letter).or_default(),
                (_, Some(ending)) => all.endings.entry(ending).or_default(),
                _ => all.words.entry(sign).or_default(),
            };
            languages.0 |= 1 << index;
        }
    }
    all
});

/// A set of languages other than English.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Languages(pub u64);

impl Languages {
    /// A query is too short to tell, so it is stemmed in each.
    pub const ALL: Self = Self((1 << LANGUAGES.len()) - 2);

    pub fn of(text: &str) -> Self {
        let mut votes = [0; LANGUAGES.len()];
        let (evidence, mut lower) = (&*EVIDENCE, String::new());
        for_each_sampled_word(text, &mut lower, |word| {
            let mut languages = evidence.words.get(word).map_or(0, |it| it.0);
            if languages == 0 && !word.is_ascii() {
                languages = word.chars().filter_map(|it| evidence.letters.get(&it)).fold(0, |all, it| all | it.0);
            }
            Self(languages).indices().for_each(|index| votes[index] += 1);
        });
        // A heading may have no small word.
        if votes.iter().all(|count| *count <= 1) && votes[ENGLISH] == 0 {
            for_each_sampled_word(text, &mut lower, |word| {
                let endings =
                    (3..=6).filter_map(|length| word.get(word.len().checked_sub(length).filter(|it| *it > 3)?..));
                let languages = endings.filter_map(|it| evidence.endings.get(it)).fold(0, |all, it| all | it.0);
                Self(languages).indices().for_each(|index| votes[index] += 1);
            });
        }
        Self::elected(&votes)
    }

    fn elected(votes: &[u32; LANGUAGES.len()]) -> Self {
        let in_alphabet = |alphabet| (1..LANGUAGES.len()).filter(move |index| LANGUAGES[*index].2 == alphabet);
        let most = |alphabet| in_alphabet(alphabet).map(|index| votes[index]).max().unwrap_or(0);
        let best = most(Latin);
        let is_foreign = best > 0 && (votes[ENGLISH] == 0 || best > 1 && 2 * best >= votes[ENGLISH]);
        let latin = in_alphabet(Latin).filter(|index| is_foreign && votes[*index] == best).take(MAX_TIED);
        let others = (1..LANGUAGES.len()).filter(|index| match LANGUAGES[*index] {
            (_, _, Latin, _) => false,
            (_, _, alphabet, "") => most(alphabet) < CERTAIN_VOTES,
            _ => votes[*index] > 0,
        });
        Self(latin.chain(others).fold(0, |set, index| set | 1 << index))
    }

    /// Whether any of them is written in the Latin alphabet.
    pub fn has_latin(self) -> bool {
        self.indices().next().is_some_and(|first| LANGUAGES[first].2 == Latin)
    }

    /// The code and the stemmer's name of each that has this word's alphabet.
    pub(super) fn for_word(self, word: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
        let alphabet = Alphabet::of(word);
        self.indices().map(|index| LANGUAGES[index]).filter(move |it| Some(it.2) == alphabet).map(|it| (it.0, it.1))
    }

    fn indices(self) -> impl Iterator<Item = usize> {
        let sets = std::iter::successors(Some(self.0 & (Self::ALL.0 | 1)), |set| Some(set & set.wrapping_sub(1)));
        sets.take_while(|set| *set != 0).map(|set| set.trailing_zeros() as usize)
    }
}

/// Visits words in lower case.
fn for_each_sampled_word(text: &str, lower: &mut String, mut visit: impl FnMut(&str)) {
    let is_sampled = text.len() > WINDOWS * WINDOW_BYTES;
    for window in 0..if is_sampled { WINDOWS } else { 1 } {
        let start = text.floor_char_boundary(window * (text.len() / WINDOWS));
        let end = if is_sampled { text.floor_char_boundary(start + WINDOW_BYTES) } else { text.len() };
        // The parts of an address or a code say nothing, nor does a word that the window cuts.
        let mut pieces = text[start..end].split_ascii_whitespace().skip(usize::from(start > 0)).peekable();
        while let Some(piece) = pieces.next().filter(|_| end == text.len() || pieces.peek().is_some()) {
            let word = piece.trim_matches(|it: char| it.is_ascii_punctuation());
            if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
                visit(word);
            } else if word.len() > 1 && word.as_bytes()[0] < 0xE3 && !word.bytes().all(|it| it.is_ascii_uppercase()) {
                lower.clear();
                lower.extend(word.chars().flat_map(char::to_lowercase));
                visit(lower);
            }
        }
    }
}

#[test]
fn a_few_words_tell_the_language() {
    assert!(LANGUAGES.iter().all(|language| frostem::Stemmer::try_from_name(language.1).is_ok()));
    let banner = "This mail is from outside of the company, so do not open the links that it has. ";
    for (text, expected) in [
        ("The roof of Mr. Müller is new", ""),
        ("Quarterly report", ""),
        ("mira@example.de, see example.org/la/de", ""),
        ("Danksagungen", "de"),
        ("Les factures sont dans le dossier", "fr"),
        ("Las facturas están en la carpeta", "es"),
        ("Fakturorna är i mappen och inte här", "sv"),
        (&format!("{banner}{}", "Die Rechnungen sind nicht in der Mappe. ".repeat(20)), "de"),
    ] {
        assert_eq!(Vec::from_iter(Languages::of(text).for_word("a").map(|it| it.0)).join(" "), expected, "{text}");
    }
}
