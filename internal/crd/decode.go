package crd

import (
	"encoding/json"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// decodeSchema serves v1beta1 too, whose schemas have the same JSON form. It descends by itself and
// leaves only the rarer keywords to JSON, whose decoder would read the text anew at each level of items.
func decodeSchema(schema object) (*props, error) {
	rare := object{}
	for keyword, value := range schema {
		if !isCommon(keyword, value) {
			rare[keyword] = value
		}
	}
	p, err := decodeJSON(rare)
	if err != nil {
		return nil, err
	}
	p.Type, _ = schema["type"].(string)
	p.Description, _ = schema["description"].(string)
	return p, decodeChildren(p, schema)
}

func isCommon(keyword string, value any) bool {
	switch value := value.(type) {
	case string:
		return keyword == "type" || keyword == "description"
	case object:
		return keyword == "items" || keyword == "additionalProperties" || keyword == "properties" && allObjects(value)
	}
	return false
}

func allObjects(fields object) bool {
	for _, value := range fields {
		if _, ok := value.(object); !ok {
			return false
		}
	}
	return true
}

func decodeChildren(p *props, schema object) (err error) {
	if properties, ok := schema["properties"].(object); ok && p.Properties == nil {
		p.Properties = make(map[string]props, len(properties))
		for name, property := range properties {
			decoded, err := decodeSchema(property.(object))
			if err != nil {
				return err
			}
			p.Properties[name] = *decoded
		}
	}
	if items, ok := schema["items"].(object); ok {
		p.Items = &apiextensions.JSONSchemaPropsOrArray{}
		p.Items.Schema, err = decodeSchema(items)
	}
	if values, ok := schema["additionalProperties"].(object); ok && err == nil {
		p.AdditionalProperties = &apiextensions.JSONSchemaPropsOrBool{Allows: true}
		p.AdditionalProperties.Schema, err = decodeSchema(values)
	}
	return err
}

func decodeJSON(schema object) (*props, error) {
	p := &props{}
	if len(schema) == 0 {
		return p, nil
	}
	text, err := json.Marshal(schema)
	if err != nil {
		return nil, err
	}
	var external apiextensionsv1.JSONSchemaProps
	if err := utiljson.Unmarshal(text, &external); err != nil {
		return nil, err
	}
	return p, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, p, nil)
}
