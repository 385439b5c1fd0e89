"""Says what kind of class a class is, without importing the library that made it."""


def is_attrs(cls: type) -> bool:
    return hasattr(cls, "__attrs_attrs__")


def is_dataclass(cls: type) -> bool:
    return hasattr(cls, "__dataclass_fields__")


def is_pydantic(cls: type) -> bool:
    """True for a pydantic model and for a pydantic dataclass."""
    return hasattr(cls, "__pydantic_validator__")


def is_pydantic_model(cls: type) -> bool:
    return hasattr(cls, "__pydantic_fields_set__") and hasattr(cls, "model_fields")


def is_typed_dict(cls: type) -> bool:
    return issubclass(cls, dict) and hasattr(cls, "__required_keys__")


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_field_defaults")


def is_record(cls: type) -> bool:
    """True if instances have declared fields: an attrs class, a dataclass, a pydantic model or a named tuple."""
    return is_attrs(cls) or is_dataclass(cls) or is_pydantic_model(cls) or is_named_tuple(cls)


def is_schema_class(cls: object) -> bool:
    """True if a dict can stand for an instance: a TypedDict, an attrs class, a dataclass or a pydantic model."""
    return isinstance(cls, type) and (is_typed_dict(cls) or is_attrs(cls) or is_dataclass(cls) or is_pydantic(cls))
