package render

import (
	"fmt"
	"io"
	"strconv"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/service"
	"example.com/curfew/shared/snapshot"
)

// WritePlans writes the steps of each target. Steps with the same number run concurrently.
func WritePlans(out io.Writer, plans []service.TargetPlan) {
	var terraformClusters []string
	for i, plan := range plans {
		if i > 0 {
			fmt.Fprintln(out)
		}
		WriteLinef(out, "%s (%s)", plan.Target, plan.Phase)
		var steps, notes Table
		addTransition(&steps, &notes, "Sleep", plan.Sleep)
		addTransition(&steps, &notes, "Wake", plan.Wake)
		notes.addConditions("Warning", plan.Warnings)
		for _, row := range [][]string{{"Note", plan.Note}, {"Problem", plan.ConfigProblem}, {"Error", plan.Error}} {
			if row[1] != "" {
				notes.AddRow(row...)
			}
		}
		steps.Write(out, "  ")
		if notes.Write(out, "  "); plan.ManagedByTerraform {
			terraformClusters = append(terraformClusters, plan.Target.String())
		}
	}
	writeTerraformAdvice(out, terraformClusters)
}

func addTransition(steps, notes *Table, title string, transition *service.TransitionPlan) {
	if transition == nil {
		return
	}
	if len(transition.Stages) == 0 {
		notes.AddRow(title, "no changes")
	}
	for i, stage := range transition.Stages {
		stageNumber := strconv.Itoa(i + 1)
		for _, step := range stage {
			steps.AddRow(title, stageNumber, formatStepResource(step.Change), formatStep(step))
			title, stageNumber = "", ""
		}
	}
	notes.addConditions("Skipped", transition.Skipped)
	notes.addConditions("Difference", transition.Differences)
	notes.addConditions("Blocked", transition.Blockers)
}

func formatStepResource(change service.Change) string {
	if change.Resource == "" {
		return FormatCell(change.Pool)
	}
	return snapshot.Key{Kind: change.Kind, Namespace: change.Namespace, Name: change.Resource}.String()
}

func formatStep(step service.Step) string {
	switch change := step.Change; {
	case change.Action == audit.Start, change.Action == audit.Stop, change.Action == audit.Suspend && step.ScalesDown:
		return string(change.Action)
	case change.Action == audit.Suspend:
		return "resume"
	case change.Action == audit.Scale:
		return fmt.Sprintf("scale from %s to %s", step.Before.Value, step.After.Value)
	case change.Action == audit.Resize:
		return fmt.Sprintf("resize from %s to %s nodes", step.Before.Nodes, step.After.Nodes)
	case change.Action == audit.ResizeGroup:
		return fmt.Sprintf("resize %s from %s to %s", change.Zone, step.Before.Nodes, step.After.Nodes)
	case change.Action == audit.AutoProvisioning:
		return cluster.Change{Kind: cluster.SetAutoProvisioning, AutoProvisioning: change.AutoProvisioning}.String()
	case !change.Autoscaling.Enabled:
		return "disable autoscaling"
	case change.Autoscaling.Autoprovisioned:
		return "enable autoscaling, managed by node auto-provisioning"
	default:
		return "enable autoscaling, " + change.Autoscaling.String()
	}
}

// writeTerraformNotice is the one-line form of [writeTerraformAdvice].
func writeTerraformNotice(out io.Writer, clusters []string) {
	if len(clusters) > 0 {
		WriteHeadingf(out, "Managed by Terraform: %s. Before the first sleep, add the ignore_changes lines that `curfew plan` prints.", format.FormatList(clusters))
	}
}

// writeTerraformAdvice explains how to prevent Terraform from replacing a scaled-down node pool.
func writeTerraformAdvice(out io.Writer, clusters []string) {
	if len(clusters) == 0 {
		return
	}
	WriteHeadingf(out, "Managed by Terraform: %s.", format.FormatList(clusters))
	fmt.Fprint(out, `A resize changes initial_node_count, so "terraform apply" during a sleep would replace the node pool.
Add this to each google_container_node_pool before its first sleep:

  lifecycle {
    ignore_changes = [initial_node_count]
  }

To also prevent "terraform apply" from starting nodes during a sleep, add node_count and autoscaling to the list.
`)
}
