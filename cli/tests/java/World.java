import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeModel;
import java.lang.classfile.Instruction;
import java.lang.classfile.MethodModel;
import java.lang.classfile.Opcode;
import java.lang.classfile.instruction.*;
import java.lang.reflect.Executable;
import java.lang.reflect.Modifier;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import jdk.vm.ci.meta.ConstantPool;
import jdk.vm.ci.meta.ResolvedJavaMethod;
import jdk.vm.ci.runtime.JVMCI;

/**
 * Classes as they are once all their code has run: initialized, and with each instruction linked. Sargasso ends a path
 * at an unlinked instruction, so it would otherwise compile little of a method that has never run.
 */
class World {
    final List<Class<?>> withInitializers = new ArrayList<>();
    /** Those that have bytecode. */
    final List<Executable> methods = new ArrayList<>();
    int classes, unusable, instructions, unlinked, subroutineCalls;

    /** A part is a jar on the class path, or a module of the JDK, or a folder in one such as {@code java.base/java/io}. */
    World(String part) throws IOException {
        Path root = part.endsWith(".jar") ? FileSystems.newFileSystem(Path.of(part)).getPath("/")
                : Path.of(URI.create("jrt:/" + part));
        try (Stream<Path> files = Files.walk(root)) {
            for (Path file : files.filter(World::isClass).sorted().toList()) add(ClassFile.of().parse(file));
        }
    }

    private static boolean isClass(Path file) {
        return file.toString().endsWith(".class") && !file.endsWith("module-info.class") && !file.startsWith("/META-INF");
    }

    private void add(ClassModel model) {
        classes++;
        try {
            Class<?> type = Class.forName(model.thisClass().asInternalName().replace('/', '.'));
            Stream.<Executable>concat(Stream.of(type.getDeclaredConstructors()), Stream.of(type.getDeclaredMethods()))
                    .filter(method -> (method.getModifiers() & (Modifier.ABSTRACT | Modifier.NATIVE)) == 0)
                    .forEach(methods::add);
            var metaAccess = JVMCI.getRuntime().getHostJVMCIBackend().getMetaAccess();
            for (ResolvedJavaMethod method : metaAccess.lookupJavaType(type).getAllMethods(true)) {
                if (method.isClassInitializer()) withInitializers.add(type);
                model.methods().stream().filter(declared -> isSame(declared, method))
                        .forEach(declared -> declared.code().ifPresent(code -> link(method, code)));
            }
        } catch (ClassNotFoundException | Error needsAnotherLibraryOrSystem) {
            // WhiteBox initializes a method's class too, so it cannot be given these.
            unusable++;
        }
    }

    private static boolean isSame(MethodModel declared, ResolvedJavaMethod method) {
        return declared.methodName().equalsString(method.getName())
                && declared.methodType().equalsString(method.getSignature().toMethodDescriptor());
    }

    /** The class file says where instructions start. The VM's copy has their operands, which it has renumbered. */
    private void link(ResolvedJavaMethod method, CodeModel code) {
        ByteBuffer rest = ByteBuffer.wrap(method.getCode());
        for (CodeElement element : code) {
            if (element instanceof ExceptionCatch handler && handler.catchType().isPresent()) {
                method.getConstantPool().loadReferencedType(handler.catchType().get().index(), Opcode.LDC.bytecode());
            }
            if (!(element instanceof Instruction instruction)) continue;
            instructions++;
            if (instruction instanceof DiscontinuedInstruction.JsrInstruction) subroutineCalls++;
            try {
                link(method.getConstantPool(), instruction, rest.slice());
            } catch (Error missingOrBroken) {
                unlinked++;
            }
            rest.position(rest.position() + instruction.sizeInBytes());
        }
    }

    private static void link(ConstantPool pool, Instruction instruction, ByteBuffer bytes) {
        int opcode = instruction.opcode().bytecode();
        // The VM rewrites a few methods, such as those of JFR's events, and does not check the operands given here.
        if (Byte.toUnsignedInt(bytes.get(0)) != opcode) throw new LinkageError("not the class file's code");
        switch (instruction) {
            case InvokeDynamicInstruction _ -> pool.loadReferencedType(bytes.getInt(1), opcode);
            case ConstantInstruction.LoadConstantInstruction load -> {
                pool.loadReferencedType(load.constantEntry().index(), opcode);
                pool.lookupConstant(load.constantEntry().index(), true);
            }
            case InvokeInstruction _, FieldInstruction _, TypeCheckInstruction _, NewObjectInstruction _,
                    NewReferenceArrayInstruction _, NewMultiArrayInstruction _ ->
                    pool.loadReferencedType(bytes.getChar(1), opcode);
            default -> {}
        }
    }
}
