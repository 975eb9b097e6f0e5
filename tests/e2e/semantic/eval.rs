use super::*;

#[test]
fn the_measures_are_those_worked_out_by_hand() {
    let server = Server::start(embeddings);
    let workspace = served(&server, &[("a", "car"), ("in/b", "car bread"), ("c", "car bread bread"), ("d", "rain")]);
    workspace.refresh();
    let beir = (
        "{\"_id\": 1, \"text\": \"automobile\"}\n{\"_id\": \"2\", \"text\": \"rain\"}\n",
        "query-id\tcorpus-id\tscore\n1\tb\t2\n1\td\t1\n1\ta\t0\n2\td.md\t1\n",
    );
    let trec = ("\u{feff}1\tautomobile\r\n\r\n2\train\r\n3\tunjudged", "1 0 in/b.md 2\n1 Q0 d 1\n2  0  d  1");
    let spreadsheet = (trec.0, "\"query\",\"note\",\"grade\"\r\n\"1\",\"in/b\",2\r\n1,d,1\r\n2,d,1\r\n");
    let command = ["eval", "--queries=queries", "--qrels=qrels", "--top-k=3"];
    for (queries, qrels) in [beir, trec, spreadsheet] {
        workspace.write("queries", queries);
        workspace.write("qrels", qrels);
        let report = workspace.json(&command);
        let measures =
            |row: usize| ["ndcg", "recall", "mrr"].map(|name| report["methods"][row][name].as_f64().unwrap());
        assert_eq!(measures(0), [0.5; 3], "keywords answer only the second query");
        // The first finds a, b, c: (2 / log2 3) / (2 + 1 / log2 3) = 0.4796.
        let [ndcg, recall, mrr] = measures(1);
        assert!((ndcg - 0.7398).abs() < 1e-4 && (recall, mrr) == (0.75, 0.75), "{report}");
    }
    assert!(workspace.run(&command).stdout.contains("| hybrid            |     0.7398 |"));

    set_embedder(&workspace, "id", json!("without-vectors"));
    workspace.run(&command).expect_code(1);
    workspace.write("qrels", "1\tb\t2\n1\tb\n");
    assert!(workspace.run(&command).expect_code(2).stderr.contains("--qrels: line 2"));
}
