//! The phase viewer, in a real browser.

use crate::browser::Browser;
use crate::harness::{dumps_in, run, sargasso};
use std::fs;

const SOURCE: &str = "class Cart {
    int total;
    static int price(int[] prices, int item) {
        return prices[item] * 31;
    }
    void add(int[] prices, int item) {
        int[] scratch = { item };
        total += price(prices, scratch[0]);
        log(\"</script><img src=x onerror=document.title='broken'><!--\");
    }
    static native void log(String text);
}";

fn view(file: &str, contents: &str, arguments: &[&str]) -> Browser {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(file), contents).unwrap();
    run(sargasso().current_dir(&folder).args(["graph", "-o", "page.html", file]).args(arguments)).success();
    Browser::open(&folder.path().join("page.html"))
}

#[track_caller]
fn assert_shows(browser: &mut Browser, selector: &str, text: &str) {
    let texts = browser.texts(selector);
    assert!(texts.iter().any(|own| own.contains(text)), "{selector} has no `{text}` in {texts:?}");
}

#[test]
fn phases_show_their_times_sizes_and_changes() {
    let mut browser = view("Cart.java", SOURCE, &["add"]);
    assert_shows(&mut browser, "#phases .current", "end of high");
    let first = browser.texts("#phases tr:first-child td");
    assert!(first[0] == "parse" && first[1].ends_with('s') && first[2].parse::<u32>().unwrap() > 20, "{first:?}");
    assert_shows(&mut browser, "#pane .row", "StoreField(");

    browser.click("#phases tr", "analyze-escapes");
    browser.click("[role=tab]", "Changes");
    assert_shows(&mut browser, "#pane .removed", "NewArray");
    browser.click("#phases tr", "lower-accesses");
    assert_shows(&mut browser, "#pane .added", "Write(");
    assert_shows(&mut browser, "#pane .removed", "replaced by");
    browser.wait_for("document.querySelector('#picture .node.added')");
    browser.press("ArrowUp");
    assert_shows(&mut browser, "#phases .current", "lower-barriers");
    browser.press("ArrowDown");

    browser.wait_for("document.querySelector('#picture .node')");
    assert!(!browser.texts("#picture .node").concat().contains("FrameState"));
    browser.click("label", "States");
    browser.wait_for("document.querySelector('#picture').textContent.includes('FrameState')");
    browser.finish("changes");
}

#[test]
fn a_click_follows_a_node_to_its_source_and_its_machine_code() {
    let mut browser = view("Cart.java", SOURCE, &["add", "--after", "inline"]);
    browser.click("#picture .node", "LoadElement I32");
    // The first is the load from the scratch array.
    browser.click("#picture .node:not(.selected)", "LoadElement I32");
    assert_eq!(
        browser.texts("#source p"),
        [
            "Cart.price (Cart.java:4)",
            "return prices[item] * 31;",
            "inlined into Cart.add (Cart.java:8)",
            "total += price(prices, scratch[0]);"
        ]
    );
    assert_shows(&mut browser, "#neighbours .chip", "Guard, else BoundsCheck");
    assert_shows(&mut browser, "#history p", "lower-accesses");
    assert_shows(&mut browser, "#instructions .row", "*4+0x10]");
    browser.click("label", "Dim all");
    browser.click("#phases tr", "end of low");
    assert_shows(&mut browser, "#pane .selected", "Read(");
    browser.wait_for("document.querySelector('#picture .selected.near')");
    browser.click("[role=tab]", "Machine code");
    assert_shows(&mut browser, "#pane .selected", "*4+0x10]");

    // The same way back, from an instruction.
    browser.click("#pane .row", "Write");
    browser.click("#phases tr", "parse");
    browser.wait_for("document.querySelector('#picture .selected')");
    assert_shows(&mut browser, "#picture .selected", "StoreField Cart.total");
    browser.finish("following");
}

#[test]
fn search_and_the_inlining_tree_lead_to_nodes() {
    let mut browser = view("Cart.java", SOURCE, &["add"]);
    browser.press("/");
    browser.type_text("field total");
    assert_eq!((browser.texts("#matches").concat(), browser.texts("#pane .match").len()), ("2 found".to_owned(), 2));
    ["Enter"; 2].iter().for_each(|key| browser.press(key));
    assert_eq!(browser.texts("#matches"), ["2 of 2"]);
    assert_shows(&mut browser, "#pane .selected", "StoreField(");

    browser.click("[role=tab]", "Inlining");
    assert_shows(&mut browser, "#pane .row", "Cart.price: inlined (");
    assert_shows(&mut browser, "#pane .row", "Cart.log: called (");
    browser.click("#pane .row", "Cart.price");
    assert_shows(&mut browser, "#picture .match", "LoadElement");
    assert!(!browser.texts("#picture .match").concat().contains("StoreField"));
    browser.finish("search");
}

#[test]
fn a_node_that_is_copied_leads_to_the_code_of_each_copy() {
    let source = "class Loop { static int run(int x) { for (int n = 0; n < 3; n++) x *= x + 1; return x; } }";
    let mut browser = view("Loop.java", source, &["--after", "parse"]);
    browser.click("#picture .node", "*");
    assert_shows(&mut browser, "#history p", "unroll-fully");
    assert_eq!(browser.texts("#instructions .row").concat().matches("imul").count(), 3);
    browser.finish("copies");
}

#[test]
fn names_from_the_input_stay_text() {
    let name = "</title></script><img src=x onerror=document.title='broken'>&lt;<!--";
    let text = format!(
        "function {name:?}()\nb0: Start\n s = FrameState(function: _, offset: 0, locals: 0, stack: 0)\n Invoke(s, @{name:?}, function: {name:?}, frequency: 1.0)\n Return\n"
    );
    for (mut browser, shown) in
        [(view("<b>.sir", &text, &[]), name), (view("Cart.java", SOURCE, &["add"]), "<img src=x onerror")]
    {
        browser.click("#picture .node", "Call ");
        assert_shows(&mut browser, "#source", shown);
        assert_shows(&mut browser, "#picture .node", "<img src=x");
        for tab in ["Text", "Machine code", "Inlining"] {
            browser.click("[role=tab]", tab);
            assert_eq!(browser.evaluate("document.querySelectorAll('img, b').length"), 0);
        }
        assert_shows(&mut browser, "head title", " - Sargasso");
        browser.finish("names");
    }
}

#[test]
fn of_a_large_graph_only_what_is_in_sight_is_drawn() {
    let statement = |index| format!("if (a[{index}] > x) {{ x += a[{index}] * {index}; sink = x; }}\n");
    let body: String = (0..400).map(statement).collect();
    let mut browser = view(
        "Large.java",
        &format!("class Large {{ static int sink; static int run(int[] a, int x) {{\n{body} return x; }} }}"),
        &[],
    );
    assert!(browser.texts("#phases .current td")[2].parse::<u32>().unwrap() > 5000);
    assert!(browser.texts("#picture .node").len() < 500);
    browser.press("/");
    browser.type_text("Large.java:390 store");
    browser.press("Enter");
    browser.wait_for(
        "(box => box && box.top > 0 && box.bottom < innerHeight)(document.querySelector('#picture .selected')?.getBoundingClientRect())",
    );
    assert_shows(&mut browser, "#source", "if (a[388] > x)");
    assert_shows(&mut browser, "#instructions .row", "mov");
    browser.finish("large");
}

#[test]
fn a_jvms_page_has_its_own_code_and_says_why_a_compilation_has_stopped() {
    let folder = tempfile::tempdir().unwrap();
    let path = format!("-Dsargasso.DumpPath={}", folder.path().display());
    crate::options::hot(&["-Dsargasso.Dump", "-Dsargasso.DumpFormat=html", "-Dsargasso.CrashAt=twice", &path])
        .success();
    let page =
        |name: &str| dumps_in(folder.path()).into_iter().find(|file| file.to_string_lossy().ends_with(name)).unwrap();
    let mut browser = Browser::open(&page("twice.html"));
    assert_shows(&mut browser, "#failure", "CrashAt asks for it");
    browser.finish("failure");
    let mut browser = Browser::open(&page("mix.html"));
    browser.click("#picture .node", "Return");
    assert_shows(&mut browser, "#source", "Hot.mix (Hot.java:");
    assert_shows(&mut browser, "#instructions .row", "ret");
    browser.finish("jvm");
}
