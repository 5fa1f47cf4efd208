//! Whether agents get the work done on each host, and what that costs beyond the standard one.

use super::Section;
use crate::experiment::host::Host;
use crate::report::Report;
use crate::report::cell::Cell;
use crate::report::cost::Cost;
use crate::report::key::Setting;
use crate::report::labels::Labels;
use crate::report::table::{Table, fraction_with_interval, known, whole_percent};
use crate::sandbox::stand_in_condition;

const COSTS: [Cost; 3] = [Cost::ToolCalls, Cost::Tokens, Cost::Seconds];

pub fn recovery(report: &Report) -> Section {
    let is_task = |cell: &&Cell| report.data.arms[&cell.key][0].trial.arm.is_task();
    let mut cells: Vec<_> = report.cells.iter().filter(|cell| cell.key.mode.has_skill()).filter(is_task).collect();
    if cells.iter().all(|cell| cell.key.setting.host.is_standard()) {
        cells.clear();
    }
    let settings: Vec<_> = cells.iter().map(|cell| on_standard_host(cell)).collect();
    let labels = Labels::new(&settings);
    let figures =
        ["host", report.data.pass_word(), "judged (model-labelled)", "extra calls", "extra tokens", "extra seconds"];
    let mut table = Table::new(labels.arm_header(figures));
    let arm = |cell: &Cell| (on_standard_host(cell), cell.key.size, cell.key.mode);
    cells.sort_by_key(|cell| (arm(cell), cell.key.setting.host));

    for of_arm in cells.chunk_by(|a, b| arm(a) == arm(b)) {
        for cell in of_arm {
            let host = cell.key.setting.host;
            let standard = of_arm.iter().find(|other| other.key.setting.host.is_standard() && !host.is_standard());
            let judged =
                report.effects.judged.as_ref().and_then(|judged| judged.of_arm(&report.data.whole_arm(&cell.key)));
            let mut row =
                vec![host_name(report, host), fraction_with_interval(cell.pass_rate()), known(judged, whole_percent)];
            for cost in COSTS {
                let extra = standard.and_then(|standard| Some(cell.cost(cost)?.median - standard.cost(cost)?.median));
                row.push(known(extra, |extra| cost.show_change(extra)));
            }
            table.row_of(&cell.key, labels.arm_row(&cell.key, row));
        }
    }
    let note = "A program that a host lacks is not excused. Extra costs are medians, less those of the standard host if it was run.";
    Section { id: "hosts", title: "Hosts", note, table }
}

fn on_standard_host(cell: &Cell) -> Setting {
    Setting { host: Host::Standard, ..cell.key.setting.clone() }
}

fn host_name(report: &Report, host: Host) -> String {
    let condition = stand_in_condition(host);
    let is_stand_in = report.data.runs.iter().any(|run| run.manifest.provisions.contains_key(&condition));
    if is_stand_in { format!("{host} (stand-in)") } else { host.to_string() }
}
