// Package bench measures curfew against its performance targets: in emulated time
// where GKE operations dominate, and in real time for curfew's own overhead.
//
// The measurements are tests, because synctest needs a [testing.T], and are skipped
// unless -measure names their group. They fail only on an incorrect result: a missed
// target is reported in the table. scripts/bench.sh builds the programs and runs all groups.
package bench
