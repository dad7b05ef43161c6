//! The tests that start real servers. `make test` installs those and runs these.

mod advice;
mod alerts;
mod balancers;
mod browser;
mod causes;
mod chart;
mod chart_values;
mod check;
mod checkpoint;
mod dashboards;
mod delivery;
mod exposure;
mod faults;
mod history;
mod kubeconfigs;
mod kubelet;
mod support;
mod verdicts;
