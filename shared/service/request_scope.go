package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
)

// MaxSelectedTargets limits the requests of one submission, because each invokes a function.
// They also fit in one publish call, which succeeds or fails as a whole.
const MaxSelectedTargets = 200

// resolveParts sets the parts of submission with their entries, and its ResolveErr. It ignores From and Until.
func (s *Service) resolveParts(ctx context.Context, submission *Submission) error {
	input := submission.input
	parseWithoutTimes := func(fields request.Fields) (request.Request, error) {
		fields.From, fields.Until = nil, nil // a local time can be parsed only after the targets' time zone is known
		return parseRequest(input.Kind, fields, s.Clock.Now())
	}
	req, err := parseWithoutTimes(input.Fields)
	if err != nil && input.Selector.IsZero() {
		return err
	}
	var fleet inventory.Inventory
	lister, listErr := s.newProjectLister(ctx, cmp.Or(req.Scope.Project, input.Selector.getProject()))
	if submission.storedConfig, submission.ResolveErr = lister.Config, listErr; listErr == nil {
		fleet = lister.List(ctx)
	}
	scopes, err := submission.selectScopes(fleet)
	if err != nil {
		return err
	}
	var skipErr error
	for _, scope := range scopes {
		part := &SubmissionPart{Fields: scope.fields}
		if part.Request, err = parseWithoutTimes(part.Fields); err != nil {
			return err
		}
		if listErr == nil {
			part.Entries, err = lister.ResolveIn(fleet, part.Request.Kind, part.Request.Scope)
		}
		switch isRejected := inventory.IsRejection(err); {
		case isRejected && scope.isOptional:
			skipErr = err
		case isRejected && errors.Is(err, inventory.ErrNoMatch):
			return ProblemError{notFoundError{err}}
		case isRejected:
			return ProblemError{err}
		default:
			submission.addPart(part)
			submission.ResolveErr = cmp.Or(submission.ResolveErr, err)
		}
	}
	if len(submission.Parts) == 0 {
		return NewProblemf("none of the selected targets accepts a %s request; for example, %w", input.Kind, skipErr)
	}
	for _, entry := range fleet.Entries {
		part := submission.partByRef[resource.NewClusterRef(entry.Ref.Cluster)]
		if submission.partByRef[entry.Ref] == nil && part != nil && part.Request.Kind == request.KindSleep && part.Request.Scope.NamesTarget() {
			submission.overriddenNamespaces = append(submission.overriddenNamespaces, entry)
		}
	}
	return nil
}

// scopedFields are the fields of one request, with its scope.
type scopedFields struct {
	fields request.Fields
	// isOptional means that a glob or labels matched the target, so it is skipped if it rejects the request.
	isOptional bool
}

// selectScopes returns the fields of each request of the submission.
func (s *Submission) selectScopes(fleet inventory.Inventory) (scopes []scopedFields, err error) {
	selector := s.input.Selector
	if selector.IsZero() {
		return []scopedFields{{fields: s.input.Fields}}, nil
	}
	entries, err := selector.selectManaged(fleet)
	switch listErr := cmp.Or(s.ResolveErr, s.storedConfig.Err, joinListErrors(fleet)); {
	case err != nil && listErr != nil:
		return s.getUnresolvedScopes(listErr)
	case err != nil:
		return nil, ProblemError{err}
	case len(entries) > MaxSelectedTargets:
		return nil, newInputErrorf("%s matches %d targets, and the limit for one command is %d: narrow it, or use --schedule or --all alone", selector, len(entries), MaxSelectedTargets)
	case len(selector.Names) == 0 || slices.ContainsFunc(selector.Names, NamePattern.isGlob):
		s.ResolveErr = joinListErrors(fleet)
	}
	for _, entry := range entries {
		isNamed := slices.ContainsFunc(selector.Names, func(name NamePattern) bool { return !name.isGlob() && name.MatchesRef(entry.Ref) })
		scopes = append(scopes, scopedFields{WithTarget(s.input.Fields, entry.Ref), !isNamed})
	}
	return scopes, nil
}

// getUnresolvedScopes passes each name on to the function, for a caller who may publish but cannot read the fleet.
func (s *Submission) getUnresolvedScopes(listErr error) (scopes []scopedFields, err error) {
	selector := s.input.Selector
	newError := func() error {
		return fmt.Errorf("cannot resolve %s: %w\nWithout a lookup, a target must be NAME or PROJECT/LOCATION/NAME", selector, listErr)
	}
	if selector.Labels != nil || selector.Schedule != "" {
		return nil, newError()
	}
	for _, name := range selector.Names {
		fields := s.input.Fields
		if ref, isFull := name.getFullRef(); isFull {
			fields = WithTarget(fields, ref)
		} else if name.isGlob() || name.name == "" || strings.Contains(name.name, "/") {
			return nil, newError()
		} else {
			fields.Cluster, fields.Namespace = &name.name, toOptional(name.namespace)
		}
		scopes = append(scopes, scopedFields{fields: fields})
	}
	return scopes, nil
}

// WithTarget returns fields with the scope that names the target ref.
func WithTarget(fields request.Fields, ref resource.Ref) request.Fields {
	if ref.IsNamed() {
		fields.Target = &ref.Name
	} else {
		fields.Cluster, fields.Namespace = new(ref.Cluster.String()), toOptional(ref.Namespace)
	}
	return fields
}

// toOptional returns nil if value is empty.
func toOptional(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}
