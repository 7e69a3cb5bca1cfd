package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/report/price"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/schedule"
)

const monthsPerYear = 12

// EstimateOptions selects the inputs of an estimate. The zero value is valid.
type EstimateOptions struct {
	Prices *price.List // default: the built-in list
	// Month, if set, is one calendar month. The default is the average month of the coming year.
	Month Period
	// InspectsAutopilot also reads the workloads of Autopilot clusters that do not set workloads, to price that setting.
	InspectsAutopilot bool
	// NodesOnly reads nothing but GKE's and Compute's description of the clusters.
	NodesOnly bool
}

// SimulatedTarget is the input of an estimate for one target.
type SimulatedTarget struct {
	Ref      resource.Ref
	Team     string
	Schedule *schedule.Schedule
	// Sleep has the dry-run records of a sleep that starts from the awake state. The last one is the sleep's own.
	Sleep []audit.Record
	// IsInactive means that the config prevents Sleep, so the target has a cost but no savings.
	IsInactive bool
	// Exclusions says what the figures leave out, and why.
	Exclusions   []string
	Alternatives []Alternative
}

// Alternative is the sleep of a target with one more config setting.
type Alternative struct {
	Setting string // such as "workloads: true"
	Sleep   []audit.Record
}

// Estimate holds the expected monthly savings. Its JSON encoding is the output of `curfew estimate --json`.
type Estimate struct {
	Period
	Prices price.Metadata `json:"prices"`
	Total  MonthlyAmounts `json:",embed"`
	// Targets, Teams, Projects and Opportunities are sorted by savings, descending.
	Targets       []TargetEstimate `json:"targets"`
	Teams         []GroupEstimate  `json:"teams"`
	Projects      []GroupEstimate  `json:"projects"`
	Opportunities []Opportunity    `json:"opportunities"`
	Unpriced      []string         `json:"unpriced"`
	Exclusions    []string         `json:"leaves_out"` // costs that no figure includes
	// Errors lists the projects and targets that could not be read, and are therefore missing.
	Errors []string `json:"errors"`

	monthCount float64
}

// MonthlyAmounts is the cost of running all month, and the part of it that curfew saves.
type MonthlyAmounts struct {
	MonthlyCost    float64 `json:"monthly_cost"`
	MonthlySavings float64 `json:"monthly_savings"`
	// IsPartlyUnpriced means that the amounts omit resources that have no price.
	IsPartlyUnpriced bool `json:"partly_unpriced,omitzero"`
}

// TargetEstimate holds the amounts of one target. Those of a cluster exclude its namespace targets.
type TargetEstimate struct {
	Target   resource.Ref `json:"target"`
	Team     string       `json:"team,omitzero"`
	Schedule string       `json:"schedule"`
	MonthlyAmounts
	AsleepHours float64  `json:"asleep_hours"` // per month
	Exclusions  []string `json:"excluded,omitempty"`
}

// GroupEstimate holds the amounts of one team or project.
type GroupEstimate struct {
	Name        string `json:"name"` // empty for the targets without a team
	TargetCount int    `json:"targets"`
	MonthlyAmounts
}

// Opportunity is what one more config setting would save, in addition to the estimate.
type Opportunity struct {
	Setting        string         `json:"setting"`
	Targets        []resource.Ref `json:"targets"`
	MonthlySavings float64        `json:"monthly_savings"`
}

func (m *MonthlyAmounts) addAmounts(other MonthlyAmounts) {
	*m = MonthlyAmounts{m.MonthlyCost + other.MonthlyCost, m.MonthlySavings + other.MonthlySavings, m.IsPartlyUnpriced || other.IsPartlyUnpriced}
}

func (m MonthlyAmounts) getAmounts() MonthlyAmounts { return m }

func (m *MonthlyAmounts) roundValues() { roundToHundredths(&m.MonthlyCost, &m.MonthlySavings) }

// estimator sums simulated targets into an Estimate.
type estimator struct {
	*Estimate
	*pricer
	asleepHours     map[*schedule.Schedule]float64
	teams, projects map[string]*GroupEstimate
}

// NewEstimate prices the simulated sleeps of targets as a report prices real ones, for the hours that their schedules sleep.
func NewEstimate(targets []SimulatedTarget, now time.Time, options EstimateOptions) (*Estimate, error) {
	pricer, err := newPricer(options.Prices)
	if err != nil {
		return nil, err
	}
	estimate := &Estimate{Period: options.Month, monthCount: 1, Prices: pricer.list.Metadata, Exclusions: append(listExclusions(), "holds, which keep a target awake outside its schedule")}
	if estimate.isEmpty() {
		today := now.UTC().Truncate(audit.Day)
		estimate.Period, estimate.monthCount = Period{today, today.AddDate(1, 0, 0)}, monthsPerYear
	}
	e := estimator{estimate, pricer, map[*schedule.Schedule]float64{}, map[string]*GroupEstimate{}, map[string]*GroupEstimate{}}
	for _, target := range targets {
		e.addTarget(target)
	}
	e.Total.roundValues()
	e.Teams, e.Projects, e.Unpriced = listGroups(e.teams), listGroups(e.projects), pricer.unpriced
	rankEstimates(e.Targets)
	for i := range e.Opportunities {
		roundToHundredths(&e.Opportunities[i].MonthlySavings)
	}
	slices.SortStableFunc(e.Opportunities, func(x, y Opportunity) int { return cmp.Compare(y.MonthlySavings, x.MonthlySavings) })
	return estimate, nil
}

func (e estimator) addTarget(target SimulatedTarget) {
	row := TargetEstimate{Target: target.Ref, Team: target.Team, Exclusions: target.Exclusions}
	if target.Schedule != nil {
		row.Schedule = target.Schedule.Name
	}
	asleepHours := e.getAsleepHours(target.Schedule)
	if asleepHours == 0 && (target.Schedule == nil || target.Schedule.IsSleepOnly()) {
		row.Exclusions = append(row.Exclusions, "no schedule wakes it, so its savings depend on requests")
	}
	if !target.IsInactive {
		row.AsleepHours = asleepHours
	}
	byProject := e.priceTarget(target.Ref, target.Sleep, row.AsleepHours)
	for _, project := range slices.Sorted(maps.Keys(byProject)) {
		row.addAmounts(byProject[project])
		addToGroupEstimate(e.projects, project, byProject[project])
	}
	addToGroupEstimate(e.teams, target.Team, row.MonthlyAmounts)
	e.Total.addAmounts(row.MonthlyAmounts)
	for _, alternative := range target.Alternatives {
		addedSavings := -row.MonthlySavings
		for _, amounts := range e.priceTarget(target.Ref, alternative.Sleep, asleepHours) {
			addedSavings += amounts.MonthlySavings
		}
		e.addOpportunity(alternative.Setting, target.Ref, addedSavings)
	}
	roundToHundredths(&row.AsleepHours)
	e.Targets = append(e.Targets, row)
}

// getAsleepHours returns the hours per month from a scheduled sleep to the start of the next scheduled wake.
func (e estimator) getAsleepHours(s *schedule.Schedule) float64 {
	hours, isCached := e.asleepHours[s]
	if !isCached && s != nil && !s.IsSleepOnly() {
		for _, interval := range listSleepIntervals(s, e.Period, e.From) {
			hours += interval.getHours() / e.monthCount
		}
		e.asleepHours[s] = hours
	}
	return hours
}

// priceTarget returns, by project, the amounts of a target whose sleep has records and lasts for asleepHours per month.
func (e estimator) priceTarget(ref resource.Ref, records []audit.Record, asleepHours float64) map[string]MonthlyAmounts {
	byProject, monthHours := map[string]MonthlyAmounts{}, e.getHours()/e.monthCount
	addUsage := func(r billedResource, cost, savings Usage) {
		project := cmp.Or(r.project, ref.Cluster.Project)
		amounts := byProject[project]
		amounts.addAmounts(MonthlyAmounts{cost.getEstimateOrZero(), savings.getEstimateOrZero(), cost.isPartlyUnpriced()})
		byProject[project] = amounts
	}
	if !ref.IsNamed() {
		byProject[ref.Cluster.Project] = MonthlyAmounts{}
	}
	history := newTargetHistory(ref)
	for _, record := range records {
		if change, affectsSavings := record.ToBillingChange(); record.Resource != "" && affectsSavings {
			history.applyDryRun(change)
		} else if record.Action == audit.Sleep {
			history.applyDryRun(record)
		}
		for _, pool := range record.Pools {
			nodeHours := monthHours * float64(max(pool.Original.Total(), pool.Running.Total()))
			if nodeHours > 0 { // a reserved node is billed like any other, although removing it saves nothing
				addUsage(billedResource{}, e.priceNodes(nodeHours, nodeType{Machine: pool.Machine}, ref.Cluster.Location), Usage{})
			}
		}
	}
	for _, stop := range history.stops {
		addUsage(stop.billedResource, e.priceRunningResource(monthHours, stop.billedResource), Usage{})
	}
	e.priceSleep(asleepHours, history.findNearestSleep(e.From), ref.Cluster.Location, func(r billedResource, savings Usage) { addUsage(r, Usage{}, savings) })
	return byProject
}

func (e estimator) addOpportunity(setting string, target resource.Ref, savings float64) {
	if savings < 0.01 {
		return
	}
	i := slices.IndexFunc(e.Opportunities, func(o Opportunity) bool { return o.Setting == setting })
	if i < 0 {
		i, e.Opportunities = len(e.Opportunities), append(e.Opportunities, Opportunity{Setting: setting})
	}
	e.Opportunities[i].Targets = append(e.Opportunities[i].Targets, target)
	e.Opportunities[i].MonthlySavings += savings
}

func addToGroupEstimate(groups map[string]*GroupEstimate, name string, amounts MonthlyAmounts) {
	if groups[name] == nil {
		groups[name] = &GroupEstimate{Name: name}
	}
	groups[name].TargetCount++
	groups[name].addAmounts(amounts)
}

func listGroups(groups map[string]*GroupEstimate) []GroupEstimate {
	var rows []GroupEstimate
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		rows = append(rows, *groups[name])
	}
	rankEstimates(rows)
	return rows
}

// rankEstimates rounds each row, then sorts rows by savings and cost, descending.
func rankEstimates[T interface{ getAmounts() MonthlyAmounts }, P interface {
	*T
	roundValues()
}](rows []T) {
	for i := range rows {
		P(&rows[i]).roundValues()
	}
	slices.SortStableFunc(rows, func(a, b T) int {
		first, second := a.getAmounts(), b.getAmounts()
		return cmp.Or(cmp.Compare(second.MonthlySavings, first.MonthlySavings), cmp.Compare(second.MonthlyCost, first.MonthlyCost))
	})
}
