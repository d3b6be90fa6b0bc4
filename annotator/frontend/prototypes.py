"""The structures and functions of libclang's C interface."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char_p,
    c_double,
    c_int,
    c_longlong,
    c_ubyte,
    c_uint,
    c_ulong,
    c_ulonglong,
    c_ushort,
    c_void_p,
    cdll,
)
from typing import Any

from clang.cindex import conf


class String(Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


class Cursor(Structure):
    _fields_ = (("kind", c_int), ("extra", c_int), ("data", c_void_p * 3))


class ClangType(Structure):
    _fields_ = (("kind", c_int), ("data", c_void_p * 2))


class Location(Structure):
    _fields_ = (("data", c_void_p * 2), ("raw", c_uint))

    @property
    def in_macro(self) -> bool:
        return bool(self.raw >> 31)


class _Range(Structure):
    _fields_ = (("data", c_void_p * 2), ("begin", c_uint), ("end", c_uint))


class _Ranges(Structure):
    _fields_ = (("count", c_uint), ("ranges", POINTER(_Range)))


class Token(Structure):
    _fields_ = (("numbers", c_uint * 4), ("data", c_void_p))


class UnsavedFile(Structure):
    _fields_ = (("name", c_char_p), ("contents", c_char_p), ("length", c_ulong))


class IndexOptions(Structure):
    _fields_ = (
        ("size", c_uint),
        ("priorities", c_ubyte * 2),
        ("flags", c_ushort),
        ("paths", c_char_p * 2),
    )


Visitor = CFUNCTYPE(c_int, Cursor, Cursor, c_void_p)
FieldVisitor = CFUNCTYPE(c_int, Cursor, c_void_p)
InclusionVisitor = CFUNCTYPE(None, c_void_p, c_void_p, c_uint, c_void_p)
_P, _OUT = c_void_p, POINTER(c_uint)
_POSITION = (None, Location, POINTER(_P), _OUT, _OUT, _OUT)
# Function names, and their result type followed by their argument types.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "createIndexWithOptions": (_P, POINTER(IndexOptions)),
    "reparseTranslationUnit": (c_int, _P, c_uint, POINTER(UnsavedFile), c_uint),
    "parseTranslationUnit": (
        _P, _P, c_char_p, POINTER(c_char_p), c_int, POINTER(UnsavedFile), c_uint, c_uint,
    ),
    "disposeTranslationUnit disposeDiagnostic EvalResult_dispose": (None, _P),
    "getTranslationUnitCursor": (Cursor, _P),
    "getNumDiagnostics getDiagnosticSeverity EvalResult_getKind EvalResult_isUnsignedInt": (
        c_uint, _P,
    ),
    "getDiagnostic": (_P, _P, c_uint),
    "getDiagnosticLocation": (Location, _P),
    "getDiagnosticSpelling getFileName": (String, _P),
    "getCString": (c_char_p, String),
    "disposeString": (None, String),
    "visitChildren": (c_uint, Cursor, Visitor, _P),
    "Type_visitFields": (c_uint, ClangType, FieldVisitor, _P),
    "getCursorSpelling getCursorUSR": (String, Cursor),
    "getCursorType getTypedefDeclUnderlyingType getEnumDeclIntegerType": (ClangType, Cursor),
    "getCursorReferenced getCursorSemanticParent Cursor_getVarDeclInitializer "
    "getCursorDefinition getSpecializedCursorTemplate": (Cursor, Cursor),
    "CXXMethod_isVirtual CXXMethod_isPureVirtual CXXMethod_isDefaulted CXXMethod_isConst "
    "CXXMethod_isCopyAssignmentOperator CXXMethod_isMoveAssignmentOperator CXXMethod_isDeleted "
    "CXXConstructor_isCopyConstructor CXXConstructor_isMoveConstructor isVirtualBase "
    "CXXConstructor_isDefaultConstructor Cursor_isDynamicCall Cursor_isFunctionInlined "
    "getCXXAccessSpecifier Cursor_getNumTemplateArguments getNumOverloadedDecls "
    "getCursorTLSKind Cursor_hasAttrs": (c_int, Cursor),
    "Cursor_getTemplateArgumentKind": (c_int, Cursor, c_uint),
    "Cursor_getTemplateArgumentValue": (c_longlong, Cursor, c_uint),
    "Cursor_getTemplateArgumentType": (ClangType, Cursor, c_uint),
    "Type_getNumTemplateArguments": (c_int, ClangType),
    "getOverriddenCursors": (None, Cursor, POINTER(POINTER(Cursor)), _OUT),
    "disposeOverriddenCursors": (None, POINTER(Cursor)),
    "Cursor_getArgument getOverloadedDecl": (Cursor, Cursor, c_uint),
    "getCursorLocation": (Location, Cursor),
    "getCursorExtent": (_Range, Cursor),
    "getRangeStart getRangeEnd": (Location, _Range),
    "getRange": (_Range, Location, Location),
    "getExpansionLocation getFileLocation": _POSITION,
    "Location_isInSystemHeader": (c_int, Location),
    "Cursor_isNull isCursorDefinition getCursorLinkage Cursor_getNumArguments "
    "getCursorBinaryOperatorKind getCursorUnaryOperatorKind Cursor_hasVarDeclGlobalStorage "
    "Cursor_hasVarDeclExternalStorage getFieldDeclBitWidth CXXMethod_isStatic": (c_int, Cursor),
    "getBinaryOperatorKindSpelling getUnaryOperatorKindSpelling": (String, c_int),
    "Cursor_getOffsetOfField getEnumConstantDeclValue": (c_longlong, Cursor),
    "Cursor_Evaluate": (_P, Cursor),
    "EvalResult_getAsLongLong": (c_longlong, _P),
    "EvalResult_getAsUnsigned": (c_ulonglong, _P),
    "EvalResult_getAsDouble": (c_double, _P),
    "getTypeSpelling": (String, ClangType),
    "getTypeDeclaration": (Cursor, ClangType),
    "getCanonicalType getPointeeType getArrayElementType getResultType getUnqualifiedType": (
        ClangType, ClangType,
    ),
    "getArgType Type_getTemplateArgumentAsType": (ClangType, ClangType, c_uint),
    "Type_getSizeOf getArraySize": (c_longlong, ClangType),
    "isConstQualifiedType isVolatileQualifiedType isRestrictQualifiedType isPODType": (
        c_uint, ClangType,
    ),
    "getInclusions": (None, _P, InclusionVisitor, _P),
    "getFileContents": (_P, _P, _P, _P),
    "getSkippedRanges": (POINTER(_Ranges), _P, _P),
    "disposeSourceRangeList": (None, POINTER(_Ranges)),
    "tokenize": (None, _P, _Range, POINTER(POINTER(Token)), _OUT),
    "disposeTokens": (None, _P, POINTER(Token), c_uint),
    "getTokenSpelling": (String, _P, Token),
    "getTokenLocation": (Location, _P, Token),
}  # fmt: skip


class _Library:
    """`clang_name` as the attribute `name`."""

    def __init__(self) -> None:
        library = cdll.LoadLibrary(conf.get_filename())
        for names, (result, *arguments) in _PROTOTYPES.items():
            for name in names.split():
                function = getattr(library, f"clang_{name}")
                function.restype, function.argtypes = result, arguments
                setattr(self, name, function)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        raise AttributeError(name)


clang = _Library()
