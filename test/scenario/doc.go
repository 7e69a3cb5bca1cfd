// Package scenario tests failure modes that users of similar tools have reported.
// Each test runs the real functions and clients against the emulator in fake
// time, and asserts on the emulator's VMs.
//
// By default, cluster dev has one zone and one node pool, main, with
// three nodes. It is awake Monday to Friday from 07:00 to 20:00 in Berlin, so
// the wake starts at 06:45.
package scenario
