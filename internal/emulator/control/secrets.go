package control

import (
	"encoding/base64"
	"hash/crc32"
	"path"
	"strconv"
	"strings"

	"example.com/curfew/internal/emulator"
)

func (p *Plane) routeSecrets() {
	const secrets = "/secretmanager/v1/projects/{project}/secrets"
	p.routeCollection(collection{
		path: secrets, permission: "secretmanager.secrets",
		parseCreate: func(c *call) (string, Resource) { return c.query.Get("secretId"), c.body },
		validate: func(c *call, r Resource) (Resource, error) {
			if r["replication"] == nil {
				return nil, newInvalidError("Secret must be provided with a replication policy.")
			}
			return r.withField("name", formatNumericName(c)), nil
		},
		remove: func(c *call, _ Resource) (any, error) {
			for _, name := range append(p.listChildNames(c.name+"/versions"), c.name) {
				p.deleteResource(name)
			}
			return Resource{}, nil
		},
	})
	p.routeExisting("POST "+secrets+"/{id}:addVersion", "secretmanager.versions.add", p.addVersion)

	p.routeMethod("GET "+secrets+"/{id}/versions", "secretmanager.versions.list", func(c *call) (any, error) {
		return Resource{"versions": p.listChildren(c.name)}, nil
	})

	version := func(pattern, verb string, serve func(*call, Resource) (any, error)) {
		method, suffix, _ := strings.Cut(pattern, " ")
		p.routeMethod(method+" "+secrets+"/{id}/versions/{version}"+suffix, "secretmanager.versions."+verb, func(c *call) (any, error) {
			if versions := path.Dir(c.name); c.PathValue("version") == "latest" {
				c.name = versions + "/" + strconv.Itoa(len(p.listChildNames(versions)))
			}
			r, err := p.findResource(c)
			if err != nil {
				return nil, err
			}
			return serve(c, r)
		})
	}
	version("GET", "get", func(_ *call, r Resource) (any, error) { return r, nil })
	version("POST :enable", "enable", p.setField("state", "ENABLED"))
	version("POST :disable", "disable", p.setField("state", "DISABLED"))
	version("POST :destroy", "destroy", p.setField("state", "DESTROYED"))
	version("GET :access", "access", func(c *call, r Resource) (any, error) {
		if r["state"] != "ENABLED" {
			return nil, newInvalidError("%s is in %s state.", r["name"], r["state"])
		}
		var data []byte
		p.withLock(func() { data = p.blobs[c.name] })
		sum := crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
		return Resource{"name": r["name"], "payload": Resource{"data": data, "dataCrc32c": strconv.FormatUint(uint64(sum), 10)}}, nil
	})
}

// formatNumericName returns the call's resource name with the project number, as Secret Manager returns it.
func formatNumericName(c *call) string {
	return strings.Replace(c.name, "projects/"+c.project, "projects/"+emulator.GetProjectNumber(c.project), 1)
}

func (p *Plane) addVersion(c *call, _ Resource) (any, error) {
	// gcloud sends URL-safe base64; Google accepts both alphabets.
	data, err := base64.StdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(c.body.GetString("payload.data")))
	if err != nil || len(data) == 0 {
		return nil, newInvalidError("Secret Payload cannot be empty.")
	}
	c.name += "/versions/" + strconv.Itoa(len(p.listChildNames(c.name+"/versions"))+1)
	version := Resource{"name": formatNumericName(c), "state": "ENABLED", "clientSpecifiedPayloadChecksum": c.body.Get("payload.dataCrc32c") != nil}
	p.withLock(func() { p.resources[c.name], p.blobs[c.name] = version, data })
	return version, nil
}
