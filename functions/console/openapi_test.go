package console_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"example.com/curfew/functions/console"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/service"
)

type openAPIDocument struct {
	Paths map[string]map[string]struct {
		Responses map[string]struct {
			Ref string `yaml:"$ref"`
		}
	}
	Components struct {
		Schemas map[string]struct{ Properties map[string]yaml.Node }
	}
}

func readOpenAPIDocument[T any](t *testing.T) (document T) {
	t.Helper()
	data, err := os.ReadFile("openapi.yaml")
	if err == nil {
		err = yaml.Unmarshal(data, &document)
	}
	if err != nil {
		t.Fatal(err)
	}
	return document
}

// openAPI is the parsed document, which the parallel tests share.
var openAPI struct {
	sync.Mutex
	document openAPIDocument
	compiler *jsonschema.Compiler
	routes   http.ServeMux
}

// expectDocumentedResponse checks the status code and the body of an API response against openapi.yaml.
func expectDocumentedResponse(t *testing.T, r *http.Request, response *httptest.ResponseRecorder) {
	t.Helper()
	openAPI.Lock()
	defer openAPI.Unlock()
	if openAPI.compiler == nil {
		openAPI.document, openAPI.compiler = readOpenAPIDocument[openAPIDocument](t), jsonschema.NewCompiler()
		if err := openAPI.compiler.AddResource("openapi.yaml", readOpenAPIDocument[any](t)); err != nil {
			t.Fatal(err)
		}
		for _, pattern := range console.ListAPIPatterns() {
			openAPI.routes.Handle(pattern, http.NotFoundHandler())
		}
	}
	pointer := "#/components/responses/Error" // for a path that is not a route
	if _, pattern := openAPI.routes.Handler(r); pattern != "" {
		method, path, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(pattern, "...", "")), " ")
		documented, exists := openAPI.document.Paths[path][method].Responses[strconv.Itoa(response.Code)]
		if !exists {
			t.Fatalf("openapi.yaml lacks status %d of %s: %s", response.Code, pattern, response.Body)
		}
		if pointer = documented.Ref; pointer == "" {
			pointer = fmt.Sprintf("#/paths/%s/%s/responses/%d", strings.ReplaceAll(path, "/", "~1"), method, response.Code)
		}
	}
	schema, err := openAPI.compiler.Compile("openapi.yaml" + pointer + "/content/application~1json/schema")
	if err != nil {
		t.Fatal(err)
	}
	body, err := jsonschema.UnmarshalJSON(strings.NewReader(response.Body.String()))
	if err == nil {
		err = schema.Validate(body)
	}
	if err != nil {
		t.Errorf("the response to %s %s does not match openapi.yaml: %v", r.Method, r.URL, err)
	}
}

func TestOpenAPIDocumentListsEveryRoute(t *testing.T) {
	var documented, served []string
	for path, operations := range readOpenAPIDocument[openAPIDocument](t).Paths {
		for method := range operations {
			documented = append(documented, strings.ToUpper(method)+" "+path)
		}
	}
	for _, pattern := range console.ListAPIPatterns() {
		served = append(served, strings.ReplaceAll(pattern, "...", ""))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(served)), slices.Sorted(slices.Values(documented))); diff != "" {
		t.Errorf("routes (-served +documented):\n%s", diff)
	}
}

func TestOpenAPIDocumentListsEveryProperty(t *testing.T) {
	requestKeys := append(slices.DeleteFunc(listJSONKeys[request.Fields](), func(key string) bool { return key == "resume" }), "action")
	schemas := readOpenAPIDocument[openAPIDocument](t).Components.Schemas
	for name, keys := range map[string][]string{
		"Request": requestKeys, "Accepted": listJSONKeys[console.AcceptedResponse](), "Error": listJSONKeys[console.ErrorResponse](),
		"Progress": listJSONKeys[console.RequestProgress](), "TargetStatus": listJSONKeys[service.TargetStatus](), "Hold": listJSONKeys[service.Hold](),
		"Requester": listJSONKeys[service.Requester](), "Condition": listJSONKeys[service.Condition](), "Resource": listJSONKeys[service.ResourceStatus](),
	} {
		if diff := cmp.Diff(slices.Sorted(slices.Values(keys)), slices.Sorted(maps.Keys(schemas[name].Properties))); diff != "" {
			t.Errorf("properties of %s (-Go +documented):\n%s", name, diff)
		}
	}
}

func listJSONKeys[T any]() []string { return listStructKeys(reflect.TypeFor[T]()) }

func listStructKeys(structType reflect.Type) (keys []string) {
	for field := range structType.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key == "" && field.Anonymous {
			keys = append(keys, listStructKeys(field.Type)...)
		} else if key != "-" && field.IsExported() {
			keys = append(keys, key)
		}
	}
	return keys
}
