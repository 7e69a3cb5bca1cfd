package control

import (
	"cmp"
	"encoding/json/v2"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/curfew/internal/emulator"
)

const (
	maxBody = 32 << 20
	// pageSize is small so that tests detect a client that reads only the first page.
	pageSize = 5
)

// call is one request.
type call struct {
	*http.Request
	caller, project string
	name            string // the path without API, version and verb, such as projects/P/sinks/S
	query           url.Values
	body            Resource
}

// routeMethod registers one API method. The API must be enabled in the path's project,
// and the caller must have permission, if it is not empty, on the resource.
func (p *Plane) routeMethod(pattern, permission string, serve func(*call) (any, error)) {
	p.cloud.Handle(pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, err := p.parseAndAuthorize(r, permission)
		var reply any
		if err == nil {
			reply, err = serve(c)
		}
		if err != nil {
			emulator.WriteError(w, err)
			return
		}
		verb := path.Ext(permission)
		if r.Method != http.MethodGet && permission != "" && verb != ".list" && !strings.HasPrefix(verb, ".get") {
			p.withLock(func() { p.changes = append(p.changes, r.Method+" "+r.URL.Path) })
		}
		emulator.WriteJSON(w, reply)
	}))
}

func (p *Plane) parseAndAuthorize(r *http.Request, permission string) (*call, error) {
	parts := strings.SplitN(r.URL.Path, "/", 4)
	api, name := parts[1], parts[3]
	name, _, _ = strings.Cut(name, ":")
	c := &call{Request: r, caller: emulator.GetCaller(r), query: r.URL.Query(), name: strings.TrimSuffix(name, "/")}
	if given := r.PathValue("project"); given != "" {
		c.project = p.resolveProjectID(given, path.Base(c.name))
		c.name = strings.Replace(c.name, "projects/"+given, "projects/"+c.project, 1)
		// Google returns 403 both for a nonexistent project and for an inaccessible one.
		if p.GetResource("projects/"+c.project) == nil {
			return nil, emulator.Errorf(http.StatusForbidden, "The caller does not have permission")
		}
		if err := p.checkEnabled(cmp.Or(p.getBehavior().QuotaProject, c.project), api); err != nil {
			return nil, err
		}
	} else if bucket := r.PathValue("bucket"); bucket != "" {
		c.name = "projects/_/buckets/" + bucket
	}
	if data, err := io.ReadAll(io.LimitReader(r.Body, maxBody)); err != nil {
		return nil, newInvalidError("Reading the request: %v", err)
	} else if len(data) > 0 && json.Unmarshal(data, &c.body) != nil {
		return nil, newInvalidError("Invalid JSON payload received.")
	}
	return c, p.cloud.Authorize(c.caller, permission, c.name)
}

// buildPage returns one page of a list response.
func (c *call) buildPage[Item any](key string, items []Item) (any, error) {
	from, _ := strconv.Atoi(c.query.Get("pageToken")) // an empty token is offset 0
	items, reply := items[min(max(from, 0), len(items)):], Resource{}
	if len(items) > pageSize {
		items, reply["nextPageToken"] = items[:pageSize], strconv.Itoa(from+pageSize)
	}
	if len(items) > 0 {
		reply[key] = items
	}
	return reply, nil
}

func (p *Plane) findResource(c *call) (Resource, error) {
	if r := p.GetResource(c.name); r != nil {
		return r, nil
	} else if p.getBehavior().MissingAccountIsForbidden && path.Base(path.Dir(c.name)) == "serviceAccounts" {
		return nil, emulator.Errorf(http.StatusForbidden, "Permission 'iam.serviceAccounts.get' denied on resource (or it may not exist).")
	}
	return nil, newNotFoundError(c.name)
}

func (p *Plane) listChildren(collection string) (items []Resource) {
	for _, name := range p.listChildNames(collection) {
		items = append(items, p.GetResource(name))
	}
	return items
}

// collection is a resource type with the five standard methods.
type collection struct {
	path       string // such as /logging/v2/projects/{project}/sinks
	permission string // such as logging.sinks
	key        string // of the items in a listing; default: the path's last element
	// parseCreate returns the ID and content of a new resource. Default: a serial number and the body.
	parseCreate func(*call) (string, Resource)
	// validate checks the resource that is created or updated as c.name, and sets its defaults.
	validate func(c *call, r Resource) (Resource, error)
	// remove, if set, overrides the default deletion.
	remove func(c *call, r Resource) (any, error)
}

func (p *Plane) routeCollection(k collection) {
	store := func(c *call, r Resource) (any, error) {
		r, err := k.validate(c, r)
		if err == nil {
			p.putResource(c.name, r)
		}
		return r, err
	}
	routeItem := func(method, verb string, serve func(*call, Resource) (any, error)) {
		p.routeExisting(method+" "+k.path+"/{id}", k.permission+"."+verb, serve)
	}
	p.routeMethod("GET "+k.path, k.permission+".list", func(c *call) (any, error) {
		return c.buildPage(cmp.Or(k.key, path.Base(k.path)), slices.DeleteFunc(p.listChildren(c.name), func(r Resource) bool { return r["deleted"] == true }))
	})
	p.routeMethod("POST "+k.path, k.permission+".create", func(c *call) (any, error) {
		id, r := strconv.Itoa(p.nextSerial()), c.body
		if k.parseCreate != nil {
			id, r = k.parseCreate(c)
		}
		if c.name += "/" + id; id == "" {
			return nil, newInvalidError("The resource needs an ID.")
		} else if p.GetResource(c.name) != nil {
			return nil, emulator.Errorf(http.StatusConflict, "Resource '%s' already exists.", c.name)
		}
		return store(c, r)
	})
	routeItem("GET", "get", func(_ *call, r Resource) (any, error) { return r, nil })
	for _, method := range []string{"PATCH", "PUT"} {
		routeItem(method, "update", func(c *call, r Resource) (any, error) {
			if mask := c.query.Get("updateMask"); mask != "" {
				return store(c, r.applyMask(mask, c.body))
			}
			return store(c, c.body)
		})
	}
	routeItem("DELETE", "delete", func(c *call, r Resource) (any, error) {
		if k.remove != nil {
			return k.remove(c, r)
		}
		p.deleteResource(c.name)
		return Resource{}, nil
	})
}

// routeExisting registers a method that returns 404 if its resource does not exist.
func (p *Plane) routeExisting(pattern, permission string, serve func(*call, Resource) (any, error)) {
	p.routeMethod(pattern, permission, func(c *call) (any, error) {
		r, err := p.findResource(c)
		if err != nil {
			return nil, err
		}
		return serve(c, r)
	})
}

// setField returns a handler that sets field to value.
func (p *Plane) setField(field string, value any) func(*call, Resource) (any, error) {
	return func(c *call, r Resource) (any, error) {
		r = r.withField(field, value)
		p.putResource(c.name, r)
		return r, nil
	}
}
