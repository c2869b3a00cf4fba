//! Rules of our own, each with a request that it matches and one that it does not. libmodsecurity confirms both.

use crate::reference::{SETTINGS, Stored};
use crate::support::{get, libmodsecurity, load, logged, post, with_header};

/// A rule, without its directive and with `ID` for its id, and the two requests.
type Case = (&'static str, Stored, Stored);

fn check(cases: &[Case]) {
    let rule = |(id, (rule, ..)): (u32, &Case)| {
        format!("SecRule {}\n", rule.replace("ID", &format!("id:{id},phase:2")))
    };
    let text: String = (100..).zip(cases).map(rule).collect();
    let rules = load(&text);
    assert_eq!(rules.unsupported(), []);
    let requests: Vec<_> = cases.iter().flat_map(|(_, hit, miss)| [hit.clone(), miss.clone()]).collect();
    let assert_on = |engine: &str, matched: Vec<Vec<u32>>| {
        for ((id, (rule, ..)), pair) in (100..).zip(cases).zip(matched.chunks(2)) {
            assert_eq!([pair[0].contains(&id), pair[1].contains(&id)], [true, false], "{engine}: {rule}");
        }
    };
    if let Some(real) = libmodsecurity() {
        let logs = logged(&real, &format!("{SETTINGS}{text}"), &requests);
        assert_on("libmodsecurity", logs.into_iter().map(|log| log.into_keys().collect()).collect());
    }
    assert_on("Tiltyard", requests.iter().map(|request| request.matched(&rules)).collect());
}

fn header(name: &str, value: &str) -> Stored {
    with_header(get("/"), name, value)
}

#[test]
fn targets_and_exclusions() {
    let cookie = |value| header("Cookie", value);
    check(&[
        (r#"ARGS "^a b$" "ID""#, get("/?x=1&y=a+%62"), get("/?a+b=1")),
        (r#"ARGS_NAMES "^a b$" "ID""#, get("/?a+b"), get("/?x=a+b")),
        (r#"ARGS:Tea "green" "ID""#, get("/?tEA=green"), get("/?teas=green")),
        (r#"ARGS|!ARGS:jam "plum" "ID""#, get("/?jam=plum&x=plum"), get("/?jam=plum")),
        (r#"ARGS:/^t.rt$/|ARGS:z "fig" "ID""#, get("/?tart=fig"), get("/?tarts=fig")),
        (r#"ARGS_GET "kiwi" "ID""#, get("/?a=kiwi"), post("application/x-www-form-urlencoded", "a=kiwi")),
        (
            r#"REQUEST_COOKIES|!REQUEST_COOKIES:/^_x/ "^a=%20$" "ID""#,
            cookie("_x=1; b=a=%20"),
            cookie("_x1=a=%20"),
        ),
        (r#"REQUEST_COOKIES_NAMES "^oat$" "ID""#, cookie("a=1;; oat"), cookie("a=oat")),
        (
            r#"REQUEST_HEADERS|!REQUEST_HEADERS:Referer "rye" "ID""#,
            header("A", "rye"),
            header("referer", "rye"),
        ),
        (r#"REQUEST_HEADERS_NAMES "^X-Rye$" "ID""#, header("X-Rye", "1"), header("A", "X-Rye")),
        (r#"REQUEST_FILENAME "^/a b\+$" "ID""#, get("/a%20b+?c"), get("/a+b+")),
        (r#"REQUEST_BASENAME "^nut$" "ID""#, get("/a/nut?b/c"), get("/nut/a")),
        (r#"REQUEST_URI "^/a\?b=<$" "ID""#, get("/a?b=%3c"), get("/a?b=%253c")),
        (r#"REQUEST_URI_RAW "%3c" "ID""#, get("/a?b=%3c"), get("/a?b=<")),
        (r#"QUERY_STRING "^b=%3c$" "ID""#, get("/a?b=%3c"), get("/b=%3c")),
        (r#"REQUEST_LINE "^GET /leek HTTP" "ID""#, get("/leek"), get("/leeks")),
    ]);
}

#[test]
fn bodies() {
    let json = |body: &str| post("application/json; charset=utf-8", body);
    let xml = |body: &str| post("text/xml", body);
    let part = |disposition: &str, content: &str| {
        let body =
            format!("--b\r\nContent-Disposition: form-data; {disposition}\r\n\r\n{content}\r\n--b--\r\n");
        post("multipart/form-data; boundary=\"b\"", body)
    };
    check(&[
        (
            r#"ARGS_NAMES "^json\.a\.array_1\.b$" "ID""#,
            json(r#"{"a":[[],{"b":null}]}"#),
            json(r#"{"a":[{"b":1}]}"#),
        ),
        (r#"ARGS "^1\.50e3$" "ID""#, json("[1.50e3]"), json("[1500]")),
        (r#"ARGS "^<é$" "ID""#, json(r#"{"a":"\u003c\u00e9","a":""}"#), post("text/plain", r#"["<é"]"#)),
        (r#"ARGS "pear" "ID""#, json(r#"["pear", oops]"#), json(r#"[oops, "pear"]"#)),
        (r#"REQUEST_BODY "lime" "ID""#, post("text/plain", "lime"), get("/?lime")),
        (
            r#"XML:/* "^a<b&c$" "ID""#,
            xml("<r>a&lt;<s>&#98;</s><![CDATA[&c]]></r>"),
            xml("<r t='a&lt;b&amp;c'/>"),
        ),
        (r#"XML://@* "^s&t$" "ID""#, xml("<r><s t='s&amp;t'/></r>"), xml("<r>s&amp;t</r>")),
        (
            r#"ARGS:n "\Aa\s*b\z" "ID""#,
            part("name=\"n\"", "a\r\nb"),
            part("name=\"n\"; filename=\"f\"", "a\r\nb"),
        ),
        (
            r#"FILES "^a;b\x22\.txt$" "ID""#,
            part(r#"name="n"; filename="a;b\".txt""#, ""),
            part("name=n", "a;b\".txt"),
        ),
        (r#"FILES_NAMES "^cv$" "ID""#, part("name=\"cv\"; filename=\"f\"", "x"), part("name=\"cv\"", "x")),
    ]);
}

#[test]
fn operators_and_patterns() {
    check(&[
        (r#"ARGS "@pm salt pepper" "ID""#, get("/?a=xPEPPERx"), get("/?a=pepe")),
        (r#"ARGS "@detectSQLi" "ID""#, get("/?a=1'+or+'1'='1"), get("/?a=O'Neil+or+me")),
        (r#"ARGS "@detectXSS" "ID""#, get("/?a=<script>"), get("/?a=1<2")),
        (r#"ARGS "@pm epp" "ID""#, get("/?a=pepper"), get("/?a=ep")),
        (r#"ARGS:n "!@rx ^\d+$" "ID""#, get("/?n=1a"), get("/?n=12")),
        (r#"ARGS:n "@gt 9" "ID""#, get("/?n=10"), get("/?n=9")),
        (
            r#"ARGS "@beginsWith %{request_headers.host}/" "ID""#,
            get("/?a=shop.test/x"),
            get("/?a=x/shop.test/"),
        ),
        (r#"ARGS "@validateByteRange 32-126,9" "ID""#, get("/?a=%0a"), get("/?a=%09~")),
        (r#"ARGS "@rx ^{{x{2}}$" "ID""#, get("/?a={{xx}"), get("/?a={{x{2}}")),
        (r#"ARGS "@rx ^[[a&&~~\]-]{5}\<$" "ID""#, get("/?a=[%26~]-<"), get("/?a=[%26~]b<")),
        (r#"ARGS "@rx ^b.c$" "ID""#, get("/?a=a%0ab%0ac%0ad"), get("/?a=ab%0ac")),
        (r#"ARGS "@rx ^[é]\v\"$" "ID""#, get("/?a=%a9%0c%22"), get("/?a=%c3%a9%0c%22")),
    ]);
}

#[test]
fn transformations_and_chains() {
    check(&[
        (r#"ARGS "^a<$" "ID,t:urlDecode,t:lowercase""#, get("/?a=%2541%253c"), get("/?a=%252541<")),
        (r#"ARGS "^b$" "ID,t:lowercase,t:none,t:urlDecode""#, get("/?a=%2562"), get("/?a=B")),
        (r#"ARGS "^C$" "ID,t:urlDecode,t:lowercase,multiMatch""#, get("/?a=%2543"), get("/?a=c")),
        (r#"ARGS "^%44$" "ID,t:urlDecode,multiMatch""#, get("/?a=%2544"), get("/?a=D")),
        (
            "ARGS \"ham\" \"ID,chain\"\nSecRule ARGS_NAMES \"egg\" \"t:none\"",
            get("/?a=ham&egg"),
            get("/?a=ham"),
        ),
        (
            "ARGS \"cod\" \"ID,t:lowercase,chain\"\nSecRule MATCHED_VAR \"chip\" \"t:none\"",
            get("/?a=CODCHIP"),
            get("/?a=cod&b=chip"),
        ),
        (
            "ARGS \"bun\" \"ID,chain\"\nSecRule MATCHED_VARS \"@pm =\" \"t:none\"",
            get("/?a=bun=&b=bun"),
            get("/?a=bun&b=="),
        ),
        (
            "ARGS \"^(x)?(\\w+)~(\\w+)$\" \"ID,capture,chain\"\nSecRule TX:2 \"@streq %{TX.3}\" \"t:none\"",
            get("/?a=one~one"),
            get("/?a=one~two"),
        ),
        (
            "ARGS \"^to:(.*)\" \"ID,capture,setvar:'tx.to_%{MATCHED_VAR_NAME}=.%{tx.1}',chain\"\n\
             SecRule TX:/^to_/ \"!@endsWith .%{request_headers.host}\" \"t:none\"",
            get("/?a=to:far.test&b=to:shop.test"),
            get("/?a=to:www.shop.test"),
        ),
    ]);
}
