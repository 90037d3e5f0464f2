#include "core/text.hpp"
#include "reports/samples.hpp"

namespace assay::testing {
namespace {

const std::string kHostile = "=1+1<script>document.title='run'</script>\"q\",|\n\x1b[31m\\\xff";

/// Has data for every figure, and the hostile text wherever a report takes text from outside.
Report rich_report() {
  Report report = node(kHostile);
  report.labels = {{kHostile, kHostile}};
  report.command = {"assay", kHostile};
  report.devices[0].name = kHostile;
  report.devices[0].cache_bytes = 50 << 20;
  make_fail(report);
  report.findings[0].evidence = report.findings[0].remedy = kHostile;
  report.skipped = {{"links", kHostile}};
  report.results.push_back(gemm_result(kHostile, "fp32", 512, 9e12));
  report.results.push_back(memory_result(kHostile, "copy", 1 << 20, 5e12));
  for (Result& result : report.results) result.ceiling = Ceiling{1.2 * result.rate->value};
  Result burn = gemm_result(kHostile, "fp16", 4096, 4e14);
  burn.check = "burn";
  burn.series = {{5, 5, 9, 0, 4e14, 60, 600, 1.9e9}, {10, 5, 9, 1, 3e14, 80, 650, 1.5e9}};
  const Values pair{{"from_rank", 0UL}, {"to_rank", 1UL}, {"bytes", 4096UL}};
  Result link = measured(kHostile, "link", pair, {1e9, "B/s"});
  link.device = "mpi";
  report.results.insert(report.results.end(), {burn, link, link});
  report.ranks = {{0, kHostile, 7, {0, 1}}, {1, kHostile, 8, {1, 2}}};
  return report;
}

std::vector<Report> each_kind_of_report() {
  return {rich_report(),
          fleet_over({node("a"), node("b"), node("c"), node(kHostile, 0.5)}),
          compare(node("a", 2), rich_report()),
          side_by_side({node("a"), rich_report()}, {1, 2}),
          read_report(kScriptOutput),
          Report{}};
}

/// The fields of one line.
std::vector<std::string> csv_fields(const std::string& line) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && !(quoted && line[i + 1] == '"')) {
      quoted = !quoted;
    } else if (line[i] == ',' && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += line[line[i] == '"' ? ++i : i];
    }
  }
  return fields;
}

TEST(Formats, HostileTextIsEscapedEverywhere) {
  for (const Report& report : each_kind_of_report()) {
    for (const std::string& text : {to_text(report), to_csv(report), to_html(report),
                                    to_markdown(report), to_prometheus(report), to_json(report)})
      EXPECT_EQ(text.find_first_of("\x1b\xff"), std::string::npos);
    EXPECT_THAT(to_html(report) + to_markdown(report), Not(HasSubstr("<script>document")));
    EXPECT_EQ(to_bad_hosts(report).find_first_of("<\"' ,|="), std::string::npos);
    const std::vector<std::string> lines = split(trim(to_csv(report)), '\n');
    for (const std::string& line : lines) {
      EXPECT_EQ(csv_fields(line).size(), csv_fields(lines[0]).size());
      EXPECT_THAT(csv_fields(line), Not(Contains(::testing::StartsWith("="))));
    }
  }
}

TEST(Formats, AnAnalysisSurvivesBeingStored) {
  const Report report = fleet_over({node("a"), node("b"), node("c"), node("d", 0.5)});
  EXPECT_EQ(to_html(report_from(to_json(report))), to_html(report));
  const Report pair = compare(node("a"), node("b", 0.5));
  EXPECT_EQ(to_html(report_from(to_json(pair))), to_html(pair));
}

TEST(Formats, CsvHasOneRowForEachResult) {
  const std::vector<std::string> lines = split(trim(to_csv(node("n1"))), '\n');
  ASSERT_EQ(lines.size(), 5);
  Texts row;
  for (const std::string& name : csv_fields(lines[0]))
    row.emplace(name, csv_fields(lines[1])[row.size()]);
  EXPECT_EQ(row["dtype"] + " " + row["n"] + " " + row["rate"], "fp32 4096 50000000000000");
  EXPECT_EQ(row["ceiling"], "");
  EXPECT_EQ(split(trim(to_csv(fleet_over(nodes(3)))), '\n').size(), 1 + 3 * 4);
}

TEST(Formats, MarkdownHasTheVerdictTheCommandAndWholeRows) {
  Report report = node("n1");
  make_fail(report);
  report.labels["rack"] = "a|b";
  EXPECT_THAT(to_markdown(report),
              AllOf(HasSubstr("**Verdict: fail**"), HasSubstr("\n\n    assay gemm\n"),
                    HasSubstr("| rack | a\\|b |"), HasSubstr("CUDA driver 12.4")));
}

TEST(Formats, TextGroupsIdenticalFindingsAndListsWhatWasSkipped) {
  std::vector<Report> reports = nodes(30);
  for (Report& report : reports) report.complete = false;
  EXPECT_THAT(to_text(fleet_over(reports)), HasSubstr("on n0, n1, n10, n11 and 26 more\n"));
  reports[0].skipped = {{"burn", "not at this level"}, {"links", "not at this level"}};
  EXPECT_THAT(to_text(reports[0]), HasSubstr("burn, links: not at this level"));
}

TEST(Formats, PrometheusHasTheFiguresAndNoSeriesTwice) {
  EXPECT_THAT(to_prometheus(node("n1")),
              AllOf(HasSubstr("assay_verdict{host=\"n1\",verdict=\"pass\"} 1\n"),
                    HasSubstr("assay_start_time_seconds{host=\"n1\"} 1769851800\n"),
                    HasSubstr("host=\"n1\",op=\"copy\"} 2000000000000\n")));
  EXPECT_THAT(to_prometheus(rich_report()), HasSubstr("repeat=\"1\""));
}

TEST(Formats, PrometheusKeepsLabelsWhoseNamesBecomeTheSame) {
  Report report = node("n1");
  report.labels = {{"a-b", "1"}, {"a.b", "2"}, {"a_b_2", "3"}};
  EXPECT_THAT(to_prometheus(report),
              HasSubstr(R"(label_a_b="1",label_a_b_2="2",label_a_b_2_2="3")"));
}

TEST(Formats, PromtoolAcceptsEachKindOfReport) {
  const Scratch folder;
  for (const Report& report : each_kind_of_report()) {
    const Finished done =
        shell("promtool check metrics <" + folder.write("a.prom", to_prometheus(report)));
    EXPECT_EQ(done.code, 0) << done.out << done.err;
  }
}

TEST(Html, DrawsEachFigureThatThereIsDataFor) {
  const std::string page = to_html(rich_report());
  for (const char* title :
       {"Share of the ceiling", "GEMM fp32", "Bandwidth", "Roofline", "Burn: rate",
        "Burn: temperature", "Burn: clock", "Placement", "Links between ranks"})
    EXPECT_THAT(page, HasSubstr("<b>" + std::string(title) + "</b>"));
  EXPECT_LT(page.find("Remedy"), page.find("<figure"));
  EXPECT_THAT(page, Not(HasSubstr("://")));
  EXPECT_THAT(to_html(node("n1")), Not(HasSubstr("<figure")));
  EXPECT_THAT(to_html(fleet_over({node("a"), node("b"), node("c"), node("slow", 0.5)})),
              HasSubstr(">slow cuda:0</text>"));
}

TEST(Html, AbsurdFiguresGiveNoBrokenChart) {
  for (const double rate : {1e-300, 1e300}) {
    Report report = rich_report();
    report.results[0].rate->value = report.results[6].series[0].rate = rate;
    EXPECT_THAT(to_html(report), Not(::testing::ContainsRegex("[\",]-?(nan|inf)[\", ]")));
  }
}

TEST(Html, InABrowserItSortsCopiesFitsAPhoneAndRunsNoForeignScript) {
  const std::string hosts = R"(<table class="sortable" id="hosts"><tr><th>age</th></tr>
    <tr><td data-value="90000">1 d</td></tr><tr><td></td></tr>
    <tr><td data-value="7200">2 h</td></tr></table></main>)";
  Report report = rich_report();
  report.hosts[0].name += std::string(200, 'x');
  const Scratch folder;
  const std::string page =
      folder.write("page.html", replaced(to_html(report), "</main>", hosts) + R"(<script>
    const table = document.querySelector(".sortable");
    const rate = [...table.rows[0].cells].find((cell) => cell.textContent === "rate");
    const press = () => (rate.click(), table.rows[1].cells[rate.cellIndex].textContent);
    hosts.rows[0].cells[0].click();
    document.querySelector("pre button").click();
    const root = document.documentElement;
    const box = verdict.getBoundingClientRect();
    const answer = table.querySelector("td.pass").getBoundingClientRect();
    document.body.textContent =
        [document.title === "run", root.scrollWidth <= root.clientWidth,
         box.width > 0 && box.right <= 320 && box.bottom <= 200 && answer.right <= root.clientWidth,
         String(getSelection()), press(), press(),
         [...hosts.rows].map((row) => row.textContent).join("/")];
  </script>)");
  const Finished done = shell(
      "chromium --headless --no-sandbox --disable-gpu --disable-background-networking "
      "--user-data-dir=profile --window-size=500,900 --dump-dom file://" +
      page);
  EXPECT_THAT(done.out,
              HasSubstr("<body>false,true,true,assay gemm,1.00 GB/s,400 TFLOP/s,age/2 h/1 d/<"))
      << done.err;
}

}  // namespace
}  // namespace assay::testing
