import static java.lang.constant.ConstantDescs.CD_int;

import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.nio.file.Path;

/** Writes the class {@code Generated}, whose bytecode javac cannot make, to the folder that it is given. */
public class Generate {
    public static void main(String[] arguments) throws Exception {
        ClassFile.of().buildTo(Path.of(arguments[0], "Generated.class"), ClassDesc.of("Generated"), generated -> generated
                .withMethodBody("irreducible", MethodTypeDesc.of(CD_int, CD_int, CD_int), ClassFile.ACC_STATIC, Generate::irreducible));
    }

    /** A loop of two blocks, either of which can be entered first. */
    static void irreducible(CodeBuilder code) {
        Label upper = code.newLabel(), lower = code.newLabel();
        code.iload(1).ifne(lower);
        code.labelBinding(upper).iinc(0, -3);
        code.labelBinding(lower).iinc(0, -1).iload(0).ifgt(upper);
        code.iload(0).ireturn();
    }
}
