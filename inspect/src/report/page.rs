//! The report as one page that needs nothing else. Everything but the charts is plain HTML, and the
//! templates escape every name.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Finding, Report, Step, Topic, heap_sections, run_sections};
use crate::wording::{count, counted, duration, share, size};

const STYLE: &str =
    concat!(include_str!("../../page/uplot/uPlot.min.css"), include_str!("../../page/report.css"));
const SCRIPT: &str = concat!(
    "/*\n",
    include_str!("../../page/uplot/LICENSE"),
    "*/\n",
    include_str!("../../page/uplot/uPlot.iife.min.js"),
    include_str!("../../page/charts.js"),
);

pub struct Section {
    /// Also the end of its address.
    pub id: &'static str,
    pub title: &'static str,
    pub body: Markup,
}

pub fn page(report: &Report) -> Markup {
    let findings = html! { @for finding in &report.findings { (self::finding(finding)) } };
    let (run, heap) = (report.run.as_ref(), &report.heap);
    let sections = [
        Some(Section { id: "findings", title: "Findings", body: findings }),
        run.map(run_sections::timeline),
        run.map(run_sections::resident),
        Some(heap_sections::holders(heap)),
        Some(heap_sections::classes(heap)),
        run.map(run_sections::allocation),
        Some(heap_sections::loaders(heap)),
        Some(heap_sections::threads(heap)),
    ];
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
                title { (report.subject) " – memory report" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    p.kicker { "rjvm memory report" }
                    h1 { (report.subject) }
                    p.note { (report.occasion) }
                    (figures(report))
                }
                nav aria-label="Sections" { @for section in sections.iter().flatten() { a href={ "#" (section.id) } { (section.title) } } }
                main {
                    @for Section { id, title, body } in sections.iter().flatten() {
                        section id=(id) { h2 { (title) } (body) }
                    }
                }
                footer.note { "This page has names and sizes, but nothing of what the objects contain. Charts by uPlot, © Leon Sorokin, under the MIT licence." }
                @if run.is_some() { script { (PreEscaped(SCRIPT)) } }
            }
        }
    }
}

fn figures(Report { heap, run, .. }: &Report) -> Markup {
    let figure = |label: &str, value: String, note: String| html! { div { dt { (label) } dd { strong { (value) } span { (note) } } } };
    html! {
        dl.figures {
            // The heap's limit does not count the objects of the boot image.
            @let image = if run.is_some() { ", with the JDK's own" } else { "" };
            (figure("Reachable heap", size(heap.reachable.bytes), counted(heap.reachable.objects, "object") + image))
            @if let Some(run) = run {
                @let peak = run.timeline.iter().map(|moment| moment.heap()).max().unwrap_or(0);
                (figure("Peak heap", size(peak), format!("of at most {}", size(run.max_heap))))
                (figure("Resident", size(run.resident.iter().map(|area| area.bytes).sum()), "the whole process".into()))
                (figure("Paused", duration(run.paused()), counted(run.collection_count(), "collection")))
            } @else {
                (figure("Garbage", size(heap.unreachable.bytes), counted(heap.unreachable.objects, "object")))
                (figure("Direct buffers", size(heap.direct_buffers.bytes), counted(heap.direct_buffers.objects, "buffer")))
                (figure("Classes", count(heap.loaders.iter().map(|row| row.classes).sum()), counted(heap.loaders.iter().map(|row| row.count).sum(), "loader")))
            }
        }
    }
}

fn finding(Finding { topic, headline, paths, details, bytes }: &Finding) -> Markup {
    let label = match topic {
        Topic::OutOfMemory => "Out of memory",
        Topic::Heap => "Heap",
        Topic::Loaders => "Class loaders",
        Topic::DirectBuffers => "Direct buffers",
        Topic::Growth => "Growth",
        Topic::Collections => "Pauses",
        Topic::Allocation => "Allocation",
    };
    html! {
        article.finding.severe[*topic == Topic::OutOfMemory].suspect[*bytes > 0 && !paths.is_empty()] {
            p.topic { (label) }
            h3 { (sentence(headline)) }
            @for steps in paths { (path(steps)) }
            @for detail in details { p { (sentence(detail)) } }
        }
    }
}

fn path(steps: &[Step]) -> Markup {
    html! {
        ol.path aria-label="Path from a root" {
            @for Step { reference, class, retained, skipped } in steps {
                @if *skipped > 0 { li.note { (counted(*skipped, "more link")) } }
                li { code.reference { (reference) } span.class { (class_name(class)) } span.size { (size(*retained)) } }
            }
        }
    }
}

fn sentence(text: &str) -> Markup {
    html! { @for (index, part) in text.split('`').enumerate() { @if index % 2 == 0 { (part) } @else { code { (part) } } } }
}

/// With its package dimmed.
pub fn class_name(name: &str) -> Markup {
    let end = name.find(['$', '(', '"']).unwrap_or(name.len());
    let (package, simple) = name.split_at(name[..end].rfind('.').map_or(0, |dot| dot + 1));
    html! { code { span.package { (package) } wbr; (simple) } }
}

/// A size, over a bar for its share of `whole`.
pub fn bar(bytes: u64, whole: u64) -> Markup {
    html! { span.bar style={ "--share:" (format!("{:.1}", 100.0 * share(bytes, whole).min(1.0))) "%" } { (size(bytes)) } }
}

/// The first column is text and the others are numbers. A long table starts folded.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Markup>) -> Markup {
    const SHOWN_ROWS: usize = 12;
    let rows: Vec<_> = rows.into_iter().collect();
    html! {
        div.table tabindex="0" role="group" aria-label={ "Table by " (headings[0]) } {
            table {
                thead { tr { @for heading in headings { th scope="col" { (heading) } } } }
                tbody { @for (index, row) in rows.iter().enumerate() { tr.more[index >= SHOWN_ROWS] { (row) } } }
            }
            @if rows.len() > SHOWN_ROWS { label { input type="checkbox"; "Show all " (rows.len()) } }
        }
    }
}
