//! Words as people type them.

use super::*;

contract_tests!(a_word_is_found_however_it_is_typed, the_exact_form_ranks_first, a_start_is_that_of_the_written_word);

/// Each text, the queries that find it, and those that must not.
const CASES: &[(&str, &[&str], &[&str])] = &[
    ("Herr Grünböck", &["Grunbock", "Gruenboeck", "\"herr gruenboeck\"", "gruenb*"], &[]),
    ("buero@jaeger.example", &["Jäger", "\"büro jäger\"", "jäg*"], &["Jager"]),
    ("Søren Ågård", &["Soeren", "Aagaard", "soren"], &[]),
    ("اتصل أحمد في مَكْتَبَة مهرجـــان", &["احمد", "مكتبه", "مهرجان", "المهرجان"], &[]),
    ("کتاب علی ۱۴۰۲", &["كتاب", "علي", "1402", "١٤٠٢"], &["1403"]),
    ("שָׁלוֹם צה״ל", &["שלום", "צהל"], &[]),
    ("Ёлка и книги", &["елка", "книга", "книгами"], &[]),
    ("ΟΔΟΣ ανθρώπων", &["οδός", "άνθρωπος"], &[]),
    ("ｶﾞﾗｽ りんご ㈱山田 ⼈⼝ 5㎏", &["ガラス", "がらす", "\"リンゴ\"", "株", "人口", "kg"], &[]),
    ("Lease¹ of 10² m² CO₂", &["lease", "m2", "co2"], &["102"]),
    ("refreshThumbnails HTTPServer", &["thumbnail", "server", "refresh_thumbnails", "thumbnails*"], &["fresh"]),
    ("max_retry_delay", &["maxRetryDelay", "maxretrydelay"], &[]),
    ("O’Brien's e-mail to the U.S.A.", &["OBrien", "O'Brien", "email", "emails", "USA"], &[]),
    ("DAngelo sent email on covid19", &["D'Angelo", "e-mail", "\"e-mail\"", "COVID-19", "covid 19"], &[]),
    ("INV-2024-0042", &["INV20240042", "inv_2024_0042"], &["INV-2024-0043", "INV20240043"]),
    (
        "0151 555 01 742",
        &["015155501742", "0151-55501742", "01515 5501742", "+49 151 55501742"],
        &["0151 555 01 743", "015155501"],
    ),
    (
        "+44 (0)20 7946 0958",
        &["02079460958", "020 7946 0958", "+442079460958", "0044 2079460958"],
        &["+33 20 7946 0958"],
    ),
    ("2125550164", &["212-555-0164", "(212) 555-0164", "212.555.0164", "+1 212 555 0164"], &["(212) 555-0165"]),
    ("GB29 NWBK 6016 1331 9268 19 BIC", &["GB29NWBK60161331926819"], &["GB29 NWBK 6016 1331 9268 18"]),
    ("DE02999900004417229015", &["DE02 9999 0000 4417 2290 15"], &["DE02999900004417229016"]),
    ("paid $1,234.50", &["1234.5", "1234.50", "1.234,50", "1'234.50"], &["123450", "1234.51", "12345", "1234"]),
    ("Die Miete ist 2.750 oder 31 500,00", &["2750", "31500", "31,500.00"], &["275"]),
    (
        "a ratio of 3.125 in 4.12.7 at 10.0.1.11 on 2026-1-12",
        &["3,125"],
        &["3125", "4127", "41.2.7", "10.0.11.1", "2026-11-2"],
    ),
    ("Danksagungen", &["Danksagung", "+Danksagung", "Danksagung OR Vorwort"], &["Dank"]),
    ("Les chevaux sont dans le pré", &["cheval"], &[]),
    ("Las canciones de los niños", &["canción", "niño"], &[]),
    ("Kitaplar ve evlerimiz için", &["kitap"], &[]),
    ("the care of the poet", &["caring"], &["car", "cara", "pot"]),
];

fn a_word_is_found_however_it_is_typed(backend: &Backend) {
    let snapshot = fill(&backend.store("i"), CASES.iter().map(|(text, ..)| document(text, "p", text)));
    let mut wrong = Vec::new();
    for (text, finding, missing) in CASES {
        for query in finding.iter().chain(*missing) {
            let is_found = search(&snapshot, &everything(), query, 50).iter().any(|id| id == text);
            let is_marked = !KeywordQuery::new(&Query::parse(query)).passage(text).highlights.is_empty();
            if is_found != finding.contains(query) || is_found && !is_marked {
                wrong.push(format!("{query} in {text}: found {is_found}, marked {is_marked}"));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}

fn the_exact_form_ranks_first(backend: &Backend) {
    let forms: [&[&str]; 7] = [
        &["Müller", "Mueller", "Muller"],
        &["Rechnung", "Rechnungen"],
        &["roof", "roofs", "roofing"],
        &["книга", "книги"],
        &["e-mail", "email"],
        &["030 1234567", "0301234567"],
        &["ガラス", "がらす"],
    ];
    let all = forms.concat();
    let snapshot = fill(&backend.store("i"), all.iter().map(|form| document(form, "p", &format!("Das ist {form}"))));
    for forms in forms {
        for form in forms {
            let query = KeywordQuery::new(&Query::parse(form));
            let hits = Snapshot::search(&[(&snapshot, &everything())], &query, 9).remove(0).unwrap();
            assert_eq!(search(&snapshot, &everything(), form, 1), [*form]);
            assert!(hits.len() > 1 && hits[0].score > hits[1].score, "{form}");
        }
    }
}

fn a_start_is_that_of_the_written_word(backend: &Backend) {
    let words = ["run", "running", "generalizations", "general", "happiness", "cafés", "universities", "universe"];
    let mut documents = words.map(|word| document(word, "p", word));
    documents[0].description.authors = vec!["Jörg O'Brien <jo@example.org>".into()];
    documents[1].description.title = "Generalizations".into();
    let snapshot = fill(&backend.store("i"), documents);
    let found = |query: &str| {
        let mut ids = search(&snapshot, &everything(), query, 9);
        ids.sort();
        ids.join(" ")
    };
    for (query, expected) in [
        ("run*", "run running"),
        ("runn*", "running"),
        ("running*", "running"),
        ("generalizati*", "generalizations running"),
        ("title:generalizati*", "running"),
        ("happines*", "happiness"),
        ("cafes*", "cafés"),
        ("universit*", "universities"),
        ("from:Joerg", "run"),
        ("from:obrien", "run"),
    ] {
        assert_eq!(found(query), expected, "{query}");
    }
}
