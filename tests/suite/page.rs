//! The page that `show --html` writes.

use crate::support::{CONV, Desk, matmul, read};

const HOSTILE: &str = "# </script><script>document.title = 'run'</script><!-- &amp;\n";

fn page(desk: &Desk) -> String {
    desk.run("show case.toml --html page.html").exits(0);
    read(desk.path("page.html"))
}

#[test]
fn a_comment_cannot_open_or_close_an_element() {
    let [plain, hostile] = ["", HOSTILE].map(|top| page(&Desk::with_case(format!("{top}{CONV}"))));
    assert_eq!(plain.matches('<').count(), hostile.matches('<').count());
    assert!(hostile.contains("document.title = 'run'"));
}

#[test]
fn a_large_case_gives_a_small_page() {
    let levels = "leaf(m=4, n=4, k=16).walk_every(k).cubes(m, n)";
    let page = page(&Desk::with_case(matmul("m=1024, n=1024, k=1024", levels, "")));
    assert!(page.len() < 4 << 20 && !page.contains("http"));
}

#[test]
#[ignore = "a long check: it needs Chromium"]
fn a_click_lights_the_reads_and_lists_the_terms_in_a_browser() {
    let short = CONV.replace("co=2).cubes(oh, co)", "co=2).walk(oh=1).cubes(co)");
    let desk = Desk::with_case(format!("{HOSTILE}{short}"));
    let probe = r##"<script>
        document.querySelectorAll("#out button")[1].click();
        const count = selector => document.querySelectorAll(selector).length;
        const text = id => document.getElementById(id).textContent;
        document.body.textContent = ["seen", document.title, text("cell"), count("#lhs .read"),
            count("#lhs .outside"), count("#rhs .read"), count(".wrong"),
            text("terms").includes("masked"), text("source").startsWith("# <")].join("|");
    </script>"##;
    desk.write("probed.html", page(&desk) + probe);
    let browser = "chromium --headless --no-sandbox --disable-background-networking";
    desk.sh(&format!("{browser} --user-data-dir=profile --dump-dom probed.html"))
        .says("seen|case.toml · tilecheck|out[0, 1]|4|2|6|12|true|true");
}
