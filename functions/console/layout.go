package console

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"example.com/curfew/shared/resource"
)

// Intervals at which a page updates itself.
const (
	progressRefreshSeconds = 3
	idleRefreshSeconds     = 60
)

// layout is the data that every page has.
type layout struct {
	*viewer
	Section, Title string
	AssetVersion   string
	RefreshSeconds int // 0 if the page does not update itself
}

func (h *handler) newLayout(v *viewer, section, title string) layout {
	return layout{viewer: v, Section: section, Title: title, AssetVersion: h.assets.version}
}

// IsInProgress reports whether the page also reloads without JavaScript.
func (l layout) IsInProgress() bool { return l.RefreshSeconds == progressRefreshSeconds }

// link is one entry of a navigation element.
type link struct {
	Label, URL string
	IsCurrent  bool
}

// ListSections returns the main navigation.
func (l layout) ListSections() []link {
	sections := []link{{Label: "Fleet", URL: "/"}, {Label: "Schedules", URL: "/schedules"}, {Label: "Savings", URL: "/savings"}, {Label: "History", URL: "/history"}}
	for i := range sections {
		sections[i].IsCurrent = sections[i].Label == l.Section
	}
	return sections
}

// selectField is a filter with a fixed list of values.
type selectField struct {
	Name, Label, Selected string
	Values                []string
}

func newSelectField[T ~string](query url.Values, name string, values []T) selectField {
	field := selectField{Name: name, Label: capitalize(name), Selected: query.Get(name)}
	for _, value := range values {
		field.Values = append(field.Values, string(value))
	}
	return field
}

// pagination is the position of a page in a list.
type pagination struct{ Summary, PreviousURL, NextURL string }

// paginate returns the items of the page that r selects. An invalid page number selects the nearest page.
func paginate[T any](r *http.Request, items []T, pageSize int) ([]T, pagination) {
	pageCount := max((len(items)+pageSize-1)/pageSize, 1)
	number, _ := strconv.Atoi(r.URL.Query().Get("page"))
	number = min(max(number, 1), pageCount)
	var p pagination
	if number > 1 {
		p.PreviousURL = replaceParameter(r, "page", strconv.Itoa(number-1))
	}
	if number < pageCount {
		p.NextURL = replaceParameter(r, "page", strconv.Itoa(number+1))
	}
	if pageCount > 1 {
		p.Summary = fmt.Sprintf("Page %d of %d", number, pageCount)
	}
	return items[(number-1)*pageSize : min(number*pageSize, len(items))], p
}

// replaceParameter returns the URL of r's first page with one query parameter set, or removed if value is empty.
func replaceParameter(r *http.Request, name, value string) string {
	query := r.URL.Query()
	query.Del("page")
	query.Set(name, value)
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return (&url.URL{Path: r.URL.Path, RawQuery: query.Encode()}).String()
}

func getTargetURL(ref resource.Ref) string { return "/targets/" + ref.String() }

func getShortName(ref resource.Ref) string { return cmp.Or(ref.Name, ref.Namespace, ref.Cluster.Name) }

// getParentName returns what distinguishes ref from other targets with its short name.
func getParentName(ref resource.Ref) string {
	switch {
	case ref.IsNamed():
		return "databases and VMs"
	case ref.IsNamespace():
		return "namespace in " + ref.Cluster.Project + "/" + ref.Cluster.Name
	}
	return strings.Join([]string{ref.Cluster.Project, ref.Cluster.Location}, " · ")
}

// parseTargetPath returns the target in the path of r.
func parseTargetPath(r *http.Request) (resource.Ref, error) {
	ref, err := resource.ParseRef(r.PathValue("target"))
	if err != nil {
		return ref, statusError{err, http.StatusNotFound}
	}
	return ref, nil
}
